//! Carrying out a task's decisions, by storing what the jobs will do.

use agentbot_agents::{Input, Order, Start};
use agentbot_model::control::TurnStatus;
use agentbot_model::text::turn as say;
use agentbot_model::{
    Address, Block, Failure, Fault, FaultKind, GoalStatus, Mark, Outcome, Protocol, Settings, TurnEvent, TurnId, View,
    headline,
};
use agentbot_store::{Event, KeeperState, Phase, Prompt, PromptKind, Purpose, Task, Turn};

use super::approvals::tell_agent;
use super::decide::{Attempt, Effect, Happening};
use super::{approvals, asks, create, images, rights, views};
use crate::db::Tx;
use crate::delivery::{self, Letter};
use crate::error::{Error, Result};
use crate::jobs::Job;
use crate::processes;

/// `current` is the task's running turn. Returns what the task must hear of next, if anything.
pub fn perform(tx: &mut Tx, task: &mut Task, current: &mut Option<Turn>, effect: Effect) -> Result<Option<Happening>> {
    match (effect, current.as_mut()) {
        (Effect::Begin { prompts, sent }, _) => {
            let turn = current.insert(begin(tx, task, &prompts)?);
            (task.last_turn, task.head) = (Some((turn.id, turn.status)), Some(turn.id));
            let needs_leave = rights::leave_needed(tx, task, &prompts)?.is_some();
            Ok(Some(Happening::Began { turn: turn.id, prompts, sent, needs_leave }))
        }
        (Effect::Mark(prompt, mark), _) => delivery::mark(tx, &prompt, mark, None).map(|()| None),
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
        Effect::Steer(Prompt { origin, text, kind, .. }) => match images::of(&kind) {
            Ok(images) => tell_agent(tx, turn, Order::Steer { turn: id, prompt: origin, text, images })?,
            // As a turn of its own it fails, and says why.
            Err(_) => return Ok(Some(Happening::Steered { prompt: origin, taken: false })),
        },
        Effect::Interrupt => tell_agent(tx, turn, Order::Interrupt { turn: id })?,
        Effect::Probe => tell_agent(tx, turn, Order::Probe { turn: id })?,
        Effect::RetireAgent => turn.keeper.into_iter().try_for_each(|keeper| processes::retire(tx, keeper))?,
        Effect::Escalate => escalate(tx, turn)?,
        Effect::Release => {
            if let Some(keeper) = turn.keeper.take() {
                tx.store.save(turn)?;
                processes::review(tx, keeper)?;
            }
        }
        Effect::VoidAsks => asks::void_all(tx, id)?,
        Effect::Journal(event) => tx.journal(id, event)?,
        Effect::Join(prompt) => {
            for event in prompt.events() {
                if let Some(event) = tx.store.find::<Event>(event)? {
                    tx.store.save(&Event { turn: Some(id), ..event })?;
                }
            }
            delivery::mark(tx, &prompt, Mark::Working, None)?;
            tx.journal(id, TurnEvent::Prompt { origin: prompt.origin, text: prompt.text })?;
        }
        Effect::Close { prompts, outcome } => close(tx, task, turn, &prompts, outcome)?,
        Effect::TellQueued { prompt, place } => {
            let to = address(tx, task, &prompt)?;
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

/// Where what follows from a prompt goes: to its message, wherever the task has moved since.
fn address(tx: &Tx, task: &Task, prompt: &Prompt) -> Result<Address> {
    let (conversation, message) = prompt.message.clone().unzip();
    Ok(tx.store.address(conversation.as_ref().unwrap_or(&task.conversation), message)?)
}

/// The turn that would come next in a task.
pub fn blank_turn(tx: &Tx, task: &Task, address: Address, prompt: &str) -> Result<impl FnOnce(TurnId) -> Turn + use<>> {
    let (after, title, now) = (tx.store.journal_end()?, headline(&tx.setting.masked(prompt), 100), tx.now);
    let (task, parent, mode) = (task.id, task.head, task.settings.permission_mode);
    Ok(move |id| Turn {
        id,
        task,
        origin: None,
        title,
        parent,
        session: None,
        mark: None,
        summary: None,
        mode,
        address,
        keeper: None,
        status: TurnStatus::Running,
        after,
        attempt_after: after,
        card_open: false,
        wake_at: None,
        started_at: now,
        ended_at: None,
    })
}

fn begin(tx: &mut Tx, task: &Task, prompts: &[Prompt]) -> Result<Turn> {
    let first = prompts.first().ok_or_else(|| Error::bug("a turn with no prompt"))?;
    let blank = blank_turn(tx, task, address(tx, task, first)?, &first.text)?;
    let mut turn = tx.store.add(|id| Turn { origin: Some(first.origin), ..blank(id) })?;
    delivery::open_card(tx, &mut turn)?;
    tx.store.save(&turn)?;
    Ok(turn)
}

fn start(tx: &mut Tx, task: &Task, turn: &mut Turn, attempt: Attempt) -> Result<Option<Happening>> {
    let prepared =
        tx.setting.config.agent(&task.agent).and_then(|agent| Ok((agent, prepare(tx, task, turn, attempt)?)));
    let (agent, start) = match prepared {
        Ok(prepared) => prepared,
        Err(failure) => {
            let fault = Fault { kind: FaultKind::Other, message: failure.to_string() };
            return Ok(Some(Happening::Ended(Outcome::Failed(fault))));
        }
    };
    (turn.keeper, turn.attempt_after) = (Some(processes::engage(tx, agent)?), tx.store.journal_end()?);
    tx.store.save(turn)?;
    if agent.protocol == Protocol::AppServer {
        tx.wake(Job::Spools);
    }
    tell_agent(tx, turn, Order::Start(start)).map(|()| None)
}

fn prepare(tx: &Tx, task: &Task, turn: &Turn, attempt: Attempt) -> std::result::Result<Start, Failure> {
    if !task.cwd.is_dir() && (!task.projectless || create::make_folder(&task.cwd).is_err()) {
        return Err(Failure::user(say::folder_gone(task.cwd.display())));
    }
    let run = task.work.run.as_ref();
    let (kind, sent) =
        (run.and_then(|run| run.prompts.first()).map(|prompt| &prompt.kind), run.is_some_and(|run| run.sent));
    let images = run.map_or(Ok(Vec::new()), |run| images::of_all(&run.prompts));
    let input = match (kind, attempt) {
        (Some(PromptKind::Compact), _) => Input::Compact,
        // Setting it again would forget what it has used.
        (Some(PromptKind::Goal { .. }), _) if sent && task.goal.is_some() => {
            Input::Goal { objective: None, budget: None }
        }
        (Some(PromptKind::Goal { objective, budget }), _) => {
            Input::Goal { objective: objective.clone(), budget: *budget }
        }
        (_, Attempt::Prompt(text)) => Input::Prompt(text),
        (_, Attempt::Again(text)) => Input::Again(text),
    };
    Ok(Start {
        turn: turn.id,
        session: task.session.clone(),
        cwd: task.cwd.clone(),
        settings: Settings { permission_mode: task.settings.permission_mode.min(turn.mode), ..task.settings.clone() },
        input,
        images: images?,
        title: task.title.clone().filter(|_| task.named),
        spool: create::make_folder(&tx.setting.spool(task))?,
    })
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
            let block = match prompts.first().map(|prompt| &prompt.kind) {
                _ if !answer.is_empty() => Some(Block::Markdown(answer.clone())),
                Some(PromptKind::Compact) => Some(Block::Text(say::compacted())),
                _ => (!delivery::has_images(tx, turn)?).then(|| Block::Note(say::no_answer())),
            };
            if let Some(view) = block.map(|block| View::default().with(block)) {
                delivery::post_to_chat(tx, Letter::about(turn, key.clone(), Purpose::Answer, view))?;
            }
            delivery::post_embedded(tx, turn, &task.cwd, &answer)?;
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
    let was_goal = matches!(prompts.first().map(|prompt| &prompt.kind), Some(PromptKind::Goal { .. }));
    if let Some(goal) = task.goal.as_mut().filter(|goal| was_goal && goal.status != GoalStatus::Complete) {
        // With no turn running, nothing pursues it.
        if goal.status == GoalStatus::Active {
            goal.status = GoalStatus::Paused;
        }
        tell(tx, turn, "goal", views::goal_view(task))?;
    }
    prompts.iter().try_for_each(|prompt| delivery::mark(tx, prompt, mark, Some(key.clone())))
}

fn tell(tx: &mut Tx, turn: &Turn, what: &str, view: View) -> Result<()> {
    let key = format!("{what}:{}:{}", turn.id, tx.store.journal_end()?);
    delivery::post(tx, Letter::about(turn, key, Purpose::Notice, view))
}
