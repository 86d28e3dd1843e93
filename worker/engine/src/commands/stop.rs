//! Stopping a turn.

use agentbot_model::control::{Data, Reply, StopInfo};
use agentbot_model::text::command as say;
use agentbot_model::{Failure, TurnId, View};
use agentbot_store::{KeeperState, Phase, Run, Task, Turn};

use super::{Asker, receipt, show_with};
use crate::db::Tx;
use crate::error::Result;
use crate::tasks::{self, Happening};
use crate::{intake, processes};

pub fn gently(tx: &mut Tx, asker: &Asker, turn: Option<TurnId>) -> Result<Reply> {
    let otherwise = drop_unhandled(tx, asker, turn)?;
    let Some((mut task, run)) = running(tx, asker, turn)? else { return Ok(otherwise) };
    tasks::apply(tx, &mut task, Happening::Stop)?;
    tasks::void_commands(tx, task.id)?;
    Ok(stopping(run.turn))
}

pub fn by_force(tx: &mut Tx, asker: &Asker, turn: Option<TurnId>) -> Result<Reply> {
    let otherwise = drop_unhandled(tx, asker, turn)?;
    let Some((mut task, run)) = running(tx, asker, turn)? else { return Ok(otherwise) };
    match (run.phase, tx.store.get::<Turn>(run.turn)?.keeper) {
        // The owner has been shown which other turns this interrupts.
        (Phase::Stopping { escalate_at: None }, Some(keeper)) => {
            asker.must_have_seen(tx, tx.store.turns_on(keeper)?.iter().map(|turn| turn.started_at).max())?;
            processes::advance(tx, keeper, KeeperState::Ending)?;
        }
        _ => tasks::apply(tx, &mut task, Happening::ForceStop)?,
    }
    Ok(stopping(run.turn))
}

/// Drops the prompts that this stop has passed. Gives the reply for when no turn runs.
fn drop_unhandled(tx: &mut Tx, asker: &Asker, turn: Option<TurnId>) -> Result<Reply> {
    if turn.is_none() && asker.named.is_none() && intake::discard_overtaken(tx, asker)? > 0 {
        return Ok(receipt(say::stopping()));
    }
    Ok(show_with(View::text(say::nothing_running()), Data::Stop(StopInfo { turn_id: None })))
}

fn stopping(turn: TurnId) -> Reply {
    Reply { data: Data::Stop(StopInfo { turn_id: Some(turn.name()) }), ..receipt(say::stopping()) }
}

fn running(tx: &Tx, asker: &Asker, turn: Option<TurnId>) -> Result<Option<(Task, Run)>> {
    let task = match turn {
        None if !asker.is_at_cli() && asker.named.is_none() => {
            // With the current task idle, the one that is still at work here is meant.
            let mut others = tx.store.running_tasks()?;
            others.retain(|task| task.conversation == asker.conversation);
            let current = asker.task_if_any(tx)?.filter(|task| task.work.run.is_some());
            current.or(others.pop().filter(|_| others.is_empty()))
        }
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
