//! Answering an approval or a question.

use agentbot_model::control::Reply;
use agentbot_model::text::command as say;
use agentbot_model::{AskId, Decision, Failure};
use agentbot_store::{Ask, Subject};

use super::{Asker, receipt};
use crate::db::Tx;
use crate::error::Result;
use crate::tasks::{self, Given};

const CLOCKS_DIFFER_BY: jiff::SignedDuration = jiff::SignedDuration::from_secs(2);

pub fn run(tx: &mut Tx, asker: &Asker, ask: Option<AskId>, decision: Decision) -> Result<Reply> {
    // A question can be declined, but not approved.
    let ask = find(tx, asker, ask, |ask| decision == Decision::Deny || !is_question(ask))?;
    let ask = ask.ok_or_else(|| Failure::user(say::no_approval()))?;
    tasks::decide_on(tx, ask, decision, asker.conversation.channel).map(receipt)
}

pub fn answer(tx: &mut Tx, asker: &Asker, ask: Option<AskId>, typed: Option<String>) -> Result<Reply> {
    let ask = find(tx, asker, ask, is_question)?.ok_or_else(|| Failure::user(say::no_question()))?;
    let given = typed.as_deref().map_or(Given::Form(&asker.filled), Given::Typed);
    tasks::answer_questions(tx, ask, given, asker.conversation.channel).map(receipt)
}

fn is_question(ask: &Ask) -> bool {
    matches!(ask.subject, Subject::Questions { .. })
}

fn find(tx: &Tx, asker: &Asker, id: Option<AskId>, fits: impl Fn(&Ask) -> bool) -> Result<Option<Ask>> {
    let Some(id) = id else {
        let task = asker.task(tx)?.id;
        let mut open = tx.store.open_asks()?;
        open.retain(|ask| ask.task == task && fits(ask));
        // An agent's command can have waited since long ago, and the owner may be thinking of something else.
        // Nor can a message that was held up mean one that came after it was sent.
        let seen = |ask: &Ask| {
            asker.message.as_ref().is_none_or(|message| ask.created_at < message.sent_at + CLOCKS_DIFFER_BY)
        };
        let waited_for: Vec<_> = open.iter().filter(|ask| ask.turn.is_some() && seen(ask)).collect();
        return match (&waited_for[..], &open[..]) {
            (_, []) => Ok(None),
            ([ask], _) => Ok(Some((*ask).clone())),
            _ => {
                let numbers: Vec<_> = open.iter().map(|ask| ask.id.to_string()).collect();
                Err(Failure::user(say::which_approval(numbers.join(", "))).into())
            }
        };
    };
    let named = asker.named.as_deref().map(|name| asker.find(tx, name)).transpose()?;
    Ok(tx.store.find(id)?.filter(|ask: &Ask| named.is_none_or(|task| task == ask.task) && fits(ask)))
}
