//! Answering an approval.

use agentbot_model::control::Reply;
use agentbot_model::text::command as say;
use agentbot_model::{AskId, Decision, Failure};
use agentbot_store::Ask;

use super::{Asker, receipt};
use crate::db::Tx;
use crate::error::Result;
use crate::tasks;

pub fn run(tx: &mut Tx, asker: &Asker, ask: Option<AskId>, decision: Decision) -> Result<Reply> {
    let ask: Option<Ask> = match ask {
        Some(id) => tx.store.find(id)?,
        None => {
            let task = asker.task(tx)?.id;
            tx.store.open_asks()?.into_iter().find(|ask| ask.task == task)
        }
    };
    let ask = ask.ok_or_else(|| Failure::user(say::no_approval()))?;
    tasks::answer(tx, ask, decision, asker.conversation.channel).map(receipt)
}
