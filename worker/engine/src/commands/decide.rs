//! Answering an approval or a question.

use agentbot_model::control::Reply;
use agentbot_model::text::command as say;
use agentbot_model::{AskId, Decision, Failure};
use agentbot_store::{Ask, Subject};

use super::{Asker, receipt};
use crate::db::Tx;
use crate::error::Result;
use crate::tasks::{self, Given};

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
        return Ok(tx.store.open_asks()?.into_iter().find(|ask| ask.task == task && fits(ask)));
    };
    let named = asker.named.as_deref().map(|name| asker.find(tx, name)).transpose()?;
    Ok(tx.store.find(id)?.filter(|ask: &Ask| named.is_none_or(|task| task == ask.task) && fits(ask)))
}
