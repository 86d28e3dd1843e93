//! Handling a conversation's stored events, each in one transaction with all that follows from it.

use agentbot_model::chat::Reading;
use agentbot_model::control::{Data, Reply, Shown};
use agentbot_model::text::{command as say, server};
use agentbot_model::{Block, Button, Command, Conversation, Failure, InboxId, Mark, TaskId, Tone, View};
use agentbot_store::{Caller, Event, EventState, Input, Purpose, Task};
use tokio::sync::{Mutex, MutexGuard};

use super::late;
use crate::commands::{self, Asker, Leave};
use crate::db::Tx;
use crate::delivery::{self, Letter};
use crate::error::{Error, Result};
use crate::handover::{self, Note};
use crate::worker::Worker;
use crate::{content, processes, steps, tasks};

/// An event that the worker has died of this often is set aside.
const MOST_ATTEMPTS: u32 = 4;

pub async fn handle_all(worker: &Worker, conversation: Conversation) -> Result<()> {
    loop {
        let conversation = conversation.clone();
        let next = worker.db.run("event-begun", move |tx| {
            let event = next(tx, &conversation)?;
            if let Some(event @ Event { attempts: 0, .. }) = &event {
                tx.store.count_attempt(event, 1)?;
            }
            Ok(event)
        });
        let Some(event) = next.await? else { return Ok(()) };
        let id = event.id;
        let _alone = if event.attempts > 0 { Some(begin_again(worker, event.clone()).await?) } else { None };
        let mut handled = match event.attempts {
            ..MOST_ATTEMPTS => worker.db.run("event-handled", move |tx| handle(tx, id)).await,
            _ => Err(Failure::system(server::poison()).into()),
        };
        if let Err(Error::Wants(want)) = handled {
            handled = worker.db.run("step-begun", move |tx| steps::begin(tx, id, *want, task_of(tx, id)?)).await;
        }
        match handled {
            Ok(()) => {}
            Err(Error::Refused(failure)) => {
                worker.db.run("event-refused", move |tx| conclude(tx, id, EventState::Handled, Err(failure))).await?;
            }
            Err(error) => {
                // A full disk is not the event's fault.
                let _ = worker.db.run("read", move |tx| Ok(tx.store.count_attempt(&event, event.attempts)?)).await;
                return Err(error);
            }
        }
    }
}

/// Events are handled in order. Only an urgent one passes a change that waits for a step, and each
/// script waits for its own request.
fn next(tx: &Tx, conversation: &Conversation) -> Result<Option<Event>> {
    let mut blocked = false;
    for event in tx.store.open_events(conversation)? {
        if event.state == EventState::Waiting {
            blocked |= *conversation != Conversation::cli() && !gives(&event, Command::only_reads);
        } else if !blocked || gives(&event, Command::is_urgent) {
            return Ok(Some(event));
        }
    }
    Ok(None)
}

/// Drops the asker's earlier prompts that have not been handled, which their `/stop` has passed. Gives their number.
pub fn discard_overtaken(tx: &mut Tx, asker: &Asker) -> Result<usize> {
    let (stop, mut events) = (asker.origin()?, tx.store.open_events(&asker.conversation)?);
    let prompts = |command: &Command| command.prompt().is_some() || matches!(command, Command::SendAnyway { .. });
    events.retain(|event| event.id < stop && event.caller == asker.caller && gives(event, prompts));
    for event in &mut events {
        let marked: Event = tx.store.get(content::lead_of(tx, event.id)?.unwrap_or(event.id))?;
        let Some(message) = marked.message() else { continue };
        delivery::mark_message(tx, marked.id, &marked.conversation, &message.id, Mark::Stopped, None)?;
        content::abandon(tx, event.id)?;
        event.state = EventState::Discarded;
        tx.store.save(event)?;
    }
    Ok(events.iter().filter(|event| event.state == EventState::Discarded).count())
}

/// The task that an event's command is about at present.
fn task_of(tx: &Tx, event: InboxId) -> Result<Option<TaskId>> {
    let event: Event = tx.store.get(event)?;
    let named = if let Ok(Reading::Command(invocation)) = super::read(&event.input, &|_| false) {
        invocation.task
    } else {
        None
    };
    Ok(Asker::of(&event, named).task_if_any(tx).ok().flatten().map(|task| task.id))
}

fn gives(event: &Event, test: fn(&Command) -> bool) -> bool {
    super::command(event).as_ref().is_some_and(test)
}

/// Events that a worker died over are tried one at a time, so that one's crashes do not count against another.
async fn begin_again(worker: &Worker, event: Event) -> Result<MutexGuard<'static, ()>> {
    static SUSPECT: Mutex<()> = Mutex::const_new(());
    let alone = SUSPECT.lock().await;
    worker.db.run("event-retried", move |tx| Ok(tx.store.count_attempt(&event, event.attempts + 1)?)).await?;
    Ok(alone)
}

/// Whether an event is unhandled that an earlier worker had begun on.
pub fn has_suspects(tx: &Tx) -> Result<bool> {
    let events = tx.store.unhandled_events()?;
    Ok(events.iter().any(|event| event.attempts > 0 && event.received_at < tx.setting.started_at))
}

fn handle(tx: &mut Tx, id: InboxId) -> Result<()> {
    let event: Event = tx.store.get(id)?;
    if !matches!(event.state, EventState::Pending | EventState::Released) {
        return Ok(());
    }
    if late::is_late(tx, &event) {
        return late::hold(tx, event);
    }
    if let Some(message) = event.message().filter(|message| !message.unread.is_empty()) {
        let note = Failure::user(say::unread(message.unread.join(", ")));
        if message.text.trim().is_empty() && message.carried().is_empty() {
            return Err(note.into());
        }
        answer(tx, &event, format!("unread:{id}"), note.view().tone(Tone::Warning))?;
    }
    let agent = || commands::agent_here(tx, &Asker::of(&event, None));
    let native = || agent().and_then(|agent| processes::native_commands(tx, &agent)).unwrap_or_default();
    match super::read(&event.input, &|word| native().iter().any(|command| command.name.eq_ignore_ascii_case(word)))? {
        Reading::Command(invocation) => {
            if invocation.command.prompt().is_none() {
                content::leave_out(tx, &event)?;
            }
            let asker = Asker::of(&event, invocation.task.clone());
            let reply = match asker.leave(tx, &invocation.command)? {
                Leave::Given => commands::run(tx, &asker, invocation.command)?,
                Leave::Needed(task) => {
                    let said =
                        say::asked_owner(tasks::ask_command(tx, task, invocation, asker.cwd.unwrap_or_default())?);
                    Reply { shown: Shown::Receipt(said.clone()), data: Data::Asked(said) }
                }
            };
            conclude(tx, id, EventState::Handled, Ok(reply))
        }
        Reading::Doubt(names) => {
            let candidates: Vec<_> = names.iter().map(|name| format!("/{name}")).collect();
            let anyway = Button::plain(say::send_anyway(), Command::SendAnyway { message: Some(id) });
            let view = View::text(say::did_you_mean(candidates.join(", "))).with(Block::Buttons(vec![anyway]));
            conclude(tx, id, EventState::Doubted, Ok(commands::show(view)))
        }
    }
}

fn conclude(tx: &mut Tx, id: InboxId, state: EventState, result: std::result::Result<Reply, Failure>) -> Result<()> {
    let mut event: Event = tx.store.get(id)?;
    // A terminal and a toast take the result from the event itself, but a toast does not wait for a step.
    let waited = !tx.store.steps_of(id)?.is_empty();
    let view = match (&event.input, &result) {
        (Input::Line { .. }, _) => None,
        (Input::Request { .. }, _) if !matches!(event.caller, Caller::AllowedAgent(_)) => None,
        (_, Ok(Reply { shown: Shown::View(view), .. })) => Some(view.clone()),
        (Input::Click(_), Err(_)) if !waited => None,
        (_, Err(failure)) => Some(failure.view()),
        (_, Ok(_)) => None,
    };
    match (view, redrawn_card(tx, &event)?.filter(|_| result.is_ok())) {
        (Some(view), Some(card)) if delivery::fits(tx, &event.conversation, &view) => {
            delivery::edit(tx, &card, reply_key(id), view)?;
        }
        (Some(view), _) => answer(tx, &event, reply_key(id), view)?,
        (None, _) => {}
    }
    if result.is_err() {
        content::refused(tx, &event)?;
    }
    tx.store.forget_steps(id)?;
    event.state = state;
    // A handler may have stored a refusal that covers several messages.
    event.result.get_or_insert(result);
    handover::keep(tx.setting, || Note::Handled(Box::new(event.clone())));
    tx.announce();
    Ok(tx.store.save(&event)?)
}

pub fn reply_key(event: InboxId) -> String {
    format!("reply:{event}")
}

/// The key of the clicked card, if the reply is to take its place.
fn redrawn_card(tx: &Tx, event: &Event) -> Result<Option<String>> {
    let Input::Click(click) = &event.input else { return Ok(None) };
    let card = tx.store.item_sent_as(&click.message)?.filter(|_| click.invocation.command.redraws());
    // A progress card is its turn's to draw.
    Ok(card.filter(|card| card.post().is_some_and(|post| post.purpose != Purpose::Card)).map(|card| card.key))
}

fn answer(tx: &mut Tx, event: &Event, key: String, view: View) -> Result<()> {
    let letter = match event.caller {
        // The agent was told long ago that its command would wait, so the owner gets the result.
        Caller::AllowedAgent(task) => {
            let to = tx.store.address(&tx.store.get::<Task>(task)?.conversation, None)?;
            Letter { task: Some(task), ..Letter::new(key, to, Purpose::Notice, view) }
        }
        _ => {
            let to = tx.store.address(&event.conversation, event.message().map(|message| message.id.clone()))?;
            Letter::new(key, to, Purpose::Reply, view)
        }
    };
    delivery::post(tx, Letter { origin: Some(event.id), ..letter })
}
