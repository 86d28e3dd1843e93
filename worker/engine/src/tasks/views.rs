//! What a task tells its conversation when it needs a person.

use agentbot_model::command::Continuation;
use agentbot_model::text::{self, command, turn as say};
use agentbot_model::{Block, Button, Command, Fault, FaultKind, Tone, TurnId, View, abridge, headline};
use agentbot_store::{Prompt, Task};
use jiff::SignedDuration;

use crate::db::Tx;

pub fn failure(tx: &Tx, task: &Task, turn: TurnId, fault: &Fault) -> View {
    let again = |label, how| Button::plain(label, Command::Continue { turn: Some(turn), how });
    let (hint, other_way) = match fault.kind {
        FaultKind::Temporary => (Some(say::hint_temporary()), None),
        FaultKind::Login => (Some(say::hint_login(&task.agent)), None),
        FaultKind::UsageLimit => (Some(say::hint_usage()), None),
        FaultKind::ContextFull => (Some(say::hint_context()), None),
        FaultKind::SessionBusy => (Some(say::hint_busy()), Some(again(say::fork(), Continuation::Fork))),
        FaultKind::SessionLost => (Some(say::hint_lost()), Some(again(say::start_blank(), Continuation::Blank))),
        FaultKind::Process | FaultKind::Other => (None, None),
    };
    View::titled(say::failed_title())
        .tone(Tone::Danger)
        .with(Block::Text(abridge(&tx.setting.masked(&fault.message), 3000)))
        .extend(hint.map(Block::Text))
        .with(Block::Buttons([again(say::retry(), Continuation::Same)].into_iter().chain(other_way).collect()))
}

pub fn cut_off(turn: TurnId, cause: String, since: SignedDuration) -> View {
    View::titled(say::cut_off_title())
        .tone(Tone::Warning)
        .with(Block::Text(say::cut_off_body(cause, text::ago(text::duration(since)))))
        .with(Block::Buttons(vec![
            Button::primary(say::carry_on(), Command::Continue { turn: Some(turn), how: Continuation::Same }),
            Button::plain(say::stop(), Command::Stop { turn: Some(turn) }),
        ]))
}

pub fn unresponsive(turn: TurnId, others: &[Task]) -> View {
    let others = others.iter().map(|task| (format!("#{}", task.id), task.title.clone().unwrap_or_default()));
    View::titled(say::unresponsive_title())
        .tone(Tone::Warning)
        .with(Block::Text(say::unresponsive_body()))
        .with(Block::Fields(others.collect()))
        .with(Block::Buttons(vec![Button::danger(say::end_process(), Command::ForceStop { turn: Some(turn) })]))
}

pub fn queue_view(tx: &Tx, task: &Task) -> View {
    let list = |prompts: Vec<&Prompt>| {
        let lines = (1..)
            .zip(prompts)
            .map(|(place, prompt): (u32, _)| format!("{place}. {}", headline(&tx.setting.masked(&prompt.text), 80)));
        Some(lines.collect::<Vec<_>>().join("\n")).filter(|lines| !lines.is_empty()).map(Block::Text)
    };
    let clear = Button::plain(say::clear(), Command::ClearQueue { task: Some(task.id) });
    let resume = Button::primary(say::resume(), Command::ResumeQueue { task: Some(task.id) });
    let view = View::titled(say::queue_title());
    match (list(task.work.queue.iter().collect()), list(task.work.held.iter().collect())) {
        (None, None) => View::text(command::queue_empty()),
        (queued, None) => view.extend(queued).with(Block::Buttons(vec![clear])),
        (queued, Some(held)) => view.tone(Tone::Warning).extend(queued).extend([
            Block::Note(say::held_title()),
            held,
            Block::Buttons(vec![resume, clear]),
        ]),
    }
}
