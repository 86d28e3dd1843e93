//! Carrying out a task's decisions, by storing what the jobs will do.

use agentbot_agents::{Input, Order, Start};
use agentbot_model::control::TurnStatus;
use agentbot_model::text::turn as say;
use agentbot_model::{Block, Fault, FaultKind, Mark, Outcome, TurnEvent, View};
use agentbot_store::{Event, KeeperState, Phase, Prompt, Purpose, Task, Turn};

use super::decide::{Attempt, Effect, Happening};
use super::{approvals, create, views};
use crate::db::Tx;
use crate::delivery::{self, Letter};
use crate::error::{Error, Result};
use crate::processes;

/// `current` is the task's running turn. Returns what the task must hear of next, if anything.
pub fn perform(tx: &mut Tx, task: &mut Task, current: &mut Option<Turn>, effect: Effect) -> Result<Option<Happening>> {
    match (effect, current.as_mut()) {
        (Effect::Begin { prompts, sent }, _) => {
            let turn = current.insert(begin(tx, task, &prompts)?);
            task.last_turn = Some((turn.id, turn.status));
            let needs_leave = approvals::leave_needed(tx, task, &prompts)?.is_some();
            Ok(Some(Happening::Began { turn: turn.id, prompts, sent, needs_leave }))
        }
        (Effect::Mark(prompt, mark), _) => delivery::mark(tx, &task.conversation, &prompt, mark, None).map(|()| None),
        (effect, Some(turn)) => perform_in(tx, task, turn, effect),
        (_, None) => Err(Error::bug("an effect with no turn")),
    }
}

fn perform_in(tx: &mut Tx, task: &mut Task, turn: &mut Turn, effect: Effect) -> Result<Option<Happening>> {
    let id = turn.id;
    match effect {
        Effect::Begin { .. } | Effect::Mark(..) => {}
        Effect::AskLeave => return approvals::ask_leave(tx, task, turn),
        Effect::Start(attempt) => return start(tx, task, turn, attempt),
        Effect::Steer(Prompt { origin, text, .. }) => order(tx, turn, Order::Steer { turn: id, prompt: origin, text })?,
        Effect::Interrupt => order(tx, turn, Order::Interrupt { turn: id })?,
        Effect::Probe => order(tx, turn, Order::Probe { turn: id })?,
        Effect::RetireAgent => turn.keeper.into_iter().try_for_each(|keeper| processes::retire(tx, keeper))?,
        Effect::Escalate => escalate(tx, turn)?,
        Effect::Release => {
            if let Some(keeper) = turn.keeper.take() {
                tx.store.save(turn)?;
                processes::review(tx, keeper)?;
            }
        }
        Effect::VoidAsks => approvals::void_all(tx, id)?,
        Effect::Journal(event) => tx.journal(id, event)?,
        Effect::Join(prompt) => {
            if let Some(event) = tx.store.find::<Event>(prompt.origin)? {
                tx.store.save(&Event { turn: Some(id), ..event })?;
            }
            delivery::mark(tx, &task.conversation, &prompt, Mark::Working, None)?;
            tx.journal(id, TurnEvent::Prompt { origin: prompt.origin, text: prompt.text })?;
        }
        Effect::Close { prompts, outcome } => close(tx, task, turn, &prompts, outcome)?,
        Effect::TellQueued { prompt, place } => {
            let to = tx.store.address(&task.conversation, prompt.message)?;
            let letter =
                Letter::new(format!("queued:{}", prompt.origin), to, Purpose::Notice, View::text(say::queued(place)));
            delivery::post(tx, Letter { origin: Some(prompt.origin), ..letter })?;
        }
        Effect::TellHeld => tell(tx, turn, "held", views::queue_view(tx, task))?,
        Effect::TellCutOff { cause, at } => {
            tell(tx, turn, "cut-off", views::cut_off(id, cause, tx.now.duration_since(at)))?
        }
    }
    Ok(None)
}

fn begin(tx: &mut Tx, task: &Task, prompts: &[Prompt]) -> Result<Turn> {
    let first = prompts.first().ok_or_else(|| Error::bug("a turn with no prompt"))?;
    let (address, after) = (tx.store.address(&task.conversation, first.message.clone())?, tx.store.journal_end()?);
    let mut turn = tx.store.add(|id| Turn {
        id,
        task: task.id,
        origin: first.origin,
        address,
        keeper: None,
        status: TurnStatus::Running,
        after,
        attempt_after: after,
        card_open: false,
        wake_at: None,
        started_at: tx.now,
        ended_at: None,
    })?;
    delivery::open_card(tx, task, &mut turn)?;
    tx.store.save(&turn)?;
    Ok(turn)
}

fn start(tx: &mut Tx, task: &Task, turn: &mut Turn, attempt: Attempt) -> Result<Option<Happening>> {
    let fail = |message| Ok(Some(Happening::Ended(Outcome::Failed(Fault { kind: FaultKind::Other, message }))));
    if !task.cwd.is_dir() && (!task.projectless || create::make_folder(&task.cwd).is_err()) {
        return fail(say::folder_gone(task.cwd.display()));
    }
    let agent = match tx.setting.config.agent(&task.agent) {
        Ok(agent) => agent,
        Err(failure) => return fail(failure.to_string()),
    };
    (turn.keeper, turn.attempt_after) = (Some(processes::engage(tx, agent)?), tx.store.journal_end()?);
    tx.store.save(turn)?;
    let input = match attempt {
        Attempt::Prompt(text) => Input::Prompt(text),
        Attempt::Again(text) => Input::Again(text),
    };
    let (session, cwd, settings) = (task.session.clone(), task.cwd.clone(), task.settings.clone());
    order(tx, turn, Order::Start(Start { turn: turn.id, session, cwd, settings, input })).map(|()| None)
}

fn order(tx: &mut Tx, turn: &Turn, order: Order) -> Result<()> {
    turn.keeper.map_or(Ok(()), |keeper| processes::order(tx, keeper, order))
}

fn escalate(tx: &mut Tx, turn: &Turn) -> Result<()> {
    let Some(keeper) = turn.keeper else { return Ok(()) };
    let mut others = Vec::new();
    for other in tx.store.turns_on(keeper)?.into_iter().filter(|other| other.id != turn.id) {
        let task: Task = tx.store.get(other.task)?;
        if !matches!(task.work.run.as_ref().map(|run| run.phase), Some(Phase::Stopping { .. })) {
            others.push(task);
        }
    }
    if others.is_empty() {
        return processes::advance(tx, keeper, KeeperState::Ending);
    }
    tell(tx, turn, "unresponsive", views::unresponsive(turn.id, &others))
}

fn close(tx: &mut Tx, task: &mut Task, turn: &mut Turn, prompts: &[Prompt], outcome: Outcome) -> Result<()> {
    tx.journal(turn.id, TurnEvent::Ended(outcome.clone()))?;
    let key = format!("answer:{}", turn.id);
    let (status, mark) = match &outcome {
        Outcome::Completed => {
            let answer = tx.store.transcript(turn.id)?.answer();
            let block = if answer.is_empty() { Block::Note(say::no_answer()) } else { Block::Markdown(answer) };
            delivery::post_to_chat(tx, Letter::about(turn, key.clone(), Purpose::Answer, View::default().with(block)))?;
            (TurnStatus::Completed, Mark::Done)
        }
        Outcome::Failed(fault) => {
            let view = views::failure(tx, task, turn.id, fault);
            delivery::post(tx, Letter::about(turn, key.clone(), Purpose::Answer, view))?;
            (TurnStatus::Failed, Mark::Failed)
        }
        Outcome::Stopped => (TurnStatus::Interrupted, Mark::Stopped),
    };
    tracing::info!("turn {} of task {} ended: {status:?}", turn.id, task.id);
    (turn.status, turn.ended_at, turn.wake_at) = (status, Some(tx.now), None);
    tx.store.save(turn)?;
    task.last_turn = Some((turn.id, status));
    prompts.iter().try_for_each(|prompt| delivery::mark(tx, &task.conversation, prompt, mark, Some(key.clone())))
}

fn tell(tx: &mut Tx, turn: &Turn, what: &str, view: View) -> Result<()> {
    let key = format!("{what}:{}:{}", turn.id, tx.store.journal_end()?);
    delivery::post(tx, Letter::about(turn, key, Purpose::Notice, view))
}
