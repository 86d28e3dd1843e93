//! Taking up a turn that was cut off or failed.

use agentbot_model::command::Continuation;
use agentbot_model::control::Reply;
use agentbot_model::text::command as say;
use agentbot_model::{Failure, Session, TurnId};
use agentbot_store::{Phase, Work};

use super::{Asker, archive, receipt};
use crate::db::Tx;
use crate::error::Result;
use crate::tasks::{self, Happening};

pub fn run(tx: &mut Tx, asker: &Asker, turn: Option<TurnId>, how: Continuation) -> Result<Reply> {
    let mut task = asker.task_of_turn(tx, turn)?;
    archive::must_not_be_archived(asker, &task)?;
    let Work { run, failed, .. } = &task.work;
    let waiting = run.as_ref().filter(|run| run.phase == Phase::CutOff).or(failed.as_ref());
    if waiting.is_none_or(|run| turn.is_some_and(|turn| turn != run.turn)) {
        return Err(Failure::user(say::nothing_to_continue()).into());
    }
    task.session = match (how, task.session) {
        (Continuation::Fork, Session::Resume(id)) => Session::Fork(id),
        (Continuation::Blank, _) => Session::New,
        (_, session) => session,
    };
    tasks::apply(tx, &mut task, Happening::Continue)?;
    Ok(receipt(say::continuing()))
}
