//! Stopping a turn.

use agentbot_model::control::{Data, Reply, StopInfo};
use agentbot_model::text::command as say;
use agentbot_model::{Failure, TurnId, View};
use agentbot_store::{KeeperState, Phase, Run, Task, Turn};

use super::{Asker, receipt, show_with};
use crate::db::Tx;
use crate::error::Result;
use crate::processes;
use crate::tasks::{self, Happening};

pub fn gently(tx: &mut Tx, asker: &Asker, turn: Option<TurnId>) -> Result<Reply> {
    let Some((mut task, run)) = running(tx, asker, turn)? else { return Ok(idle()) };
    tasks::apply(tx, &mut task, Happening::Stop)?;
    Ok(stopping(run.turn))
}

pub fn by_force(tx: &mut Tx, asker: &Asker, turn: Option<TurnId>) -> Result<Reply> {
    let Some((mut task, run)) = running(tx, asker, turn)? else { return Ok(idle()) };
    match (run.phase, tx.store.get::<Turn>(run.turn)?.keeper) {
        // The owner has been shown which other turns this interrupts.
        (Phase::Stopping { escalate_at: None }, Some(keeper)) => processes::advance(tx, keeper, KeeperState::Ending)?,
        _ => tasks::apply(tx, &mut task, Happening::ForceStop)?,
    }
    Ok(stopping(run.turn))
}

fn idle() -> Reply {
    show_with(View::text(say::nothing_running()), Data::Stop(StopInfo { turn_id: None }))
}

fn stopping(turn: TurnId) -> Reply {
    Reply { data: Data::Stop(StopInfo { turn_id: Some(turn.name()) }), ..receipt(say::stopping()) }
}

fn running(tx: &Tx, asker: &Asker, turn: Option<TurnId>) -> Result<Option<(Task, Run)>> {
    let task = match turn {
        None if !asker.is_at_cli() => asker.task_if_any(tx)?,
        _ => Some(asker.task_of_turn(tx, turn)?),
    };
    let found = task.and_then(|task| task.work.run.clone().map(|run| (task, run)));
    match (turn, found) {
        (Some(turn), found) if found.as_ref().is_none_or(|(_, run)| run.turn != turn) => {
            Err(Failure::user(say::turn_over()).into())
        }
        (_, found) => Ok(found),
    }
}
