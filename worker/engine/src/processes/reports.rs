//! What an agent's reports, and its end, mean for its tasks.

use agentbot_agents::Report;
use agentbot_keeper::{Exit, ExitStatus};
use agentbot_model::text::turn as say;
use agentbot_model::{Fault, FaultKind, KeeperId, Outcome, Session, TurnId};
use agentbot_store::{Got, Keeper, KeeperState, Task, Turn};
use jiff::Timestamp;

use super::drivers;
use crate::db::Tx;
use crate::error::Result;
use crate::tasks::{self, Happening};
use crate::{delivery, steps};

pub fn act(tx: &mut Tx, keeper: KeeperId, id: TurnId, report: Report) -> Result<()> {
    if let Report::Event(event) = report {
        return tx.journal(id, event);
    }
    let Some(mut turn) = tx.store.find::<Turn>(id)?.filter(|turn| turn.keeper == Some(keeper)) else { return Ok(()) };
    let mut task: Task = tx.store.get(turn.task)?;
    let happening = match report {
        Report::Event(_) => return Ok(()),
        Report::Asked { request, item, reason } => return tasks::agent_asks(tx, &task, &turn, request, &item, reason),
        Report::Questioned { request, intro, questions } => {
            return tasks::agent_questions(tx, &task, &turn, request, intro, questions);
        }
        Report::Withdrawn { request } => return tasks::withdraw(tx, id, &request.0),
        Report::Drew { base64, saved } => return delivery::post_generated(tx, &turn, base64, saved),
        Report::Marked(mark) => return Ok(tx.store.save(&Turn { mark: Some(mark), ..turn })?),
        Report::Goal(goal) => return Ok(tx.store.save(&Task { goal, ..task })?),
        Report::Opened { session, model } => {
            turn.session = Some(session.clone());
            tx.store.save(&turn)?;
            (task.session, task.model_in_use) = (Session::Resume(session), model.or(task.model_in_use));
            Happening::Opened
        }
        Report::Steered { prompt, taken } => Happening::Steered { prompt, taken },
        Report::Settling => Happening::Settling,
        // An agent stores a conversation only once it holds something.
        Report::Ended(Outcome::Failed(Fault { kind: FaultKind::SessionLost, .. }))
            if task.session != Session::New
                && task.base.is_none()
                && !task.adopted
                && !tx.store.agent_has_worked_on(task.id)? =>
        {
            task.session = Session::New;
            Happening::NothingLost
        }
        Report::Ended(outcome) => Happening::Ended(outcome),
    };
    tasks::apply(tx, &mut task, happening)
}

/// Takes a process out of service, and says what its turns are to be told.
pub fn exited(tx: &mut Tx, id: KeeperId, exit: &Exit) -> Result<Happening> {
    let keeper: Keeper = tx.store.get(id)?;
    let by_us = keeper.state == KeeperState::Ending;
    let ready = drivers::drive(tx, id, |driver, _| driver.is_ready()).unwrap_or(true);
    let cause = match &exit.status {
        _ if by_us => say::agent_ended(),
        ExitStatus::Code(code) => say::agent_exited(code),
        ExitStatus::Signal(signal) => say::agent_killed(signal),
        ExitStatus::NotStarted(cause) => say::agent_not_started(cause),
        ExitStatus::Unknown => say::agent_vanished(),
    };
    let last_words = exit.stderr.trim();
    for step in steps::waiting_on(tx, id)? {
        steps::resolve(tx, step, Got::Failed(cause.clone()))?;
    }
    tracing::info!("{}: {cause} {}", keeper.agent, if by_us { "" } else { last_words });
    if !by_us && !ready && matches!(exit.status, ExitStatus::Code(_) | ExitStatus::NotStarted(_)) {
        let message = format!("{cause}\n{last_words}").trim_end().to_owned();
        return Ok(Happening::Ended(Outcome::Failed(Fault { kind: FaultKind::Process, message })));
    }
    Ok(Happening::Lost { cause, at: Timestamp::try_from(exit.last_alive).unwrap_or(tx.now), by_us })
}
