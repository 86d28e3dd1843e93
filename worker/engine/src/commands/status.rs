//! How a task and the server are.

use agentbot_model::command::Continuation;
use agentbot_model::control::{Data, LinkState, Reply, TaskInfo, TaskStatus, TurnStatus};
use agentbot_model::text::{self, command as say, turn};
use agentbot_model::{
    Block, Button, ChannelKind, Command, Decision, Settings, Tone, View, abridge, file_size, headline,
};
use agentbot_store::{Ask, Caller, Phase, Subject, Task};

use super::{Asker, show, show_with, turns};
use crate::db::Tx;
use crate::error::Result;
use crate::health;

pub fn run(tx: &mut Tx, asker: &Asker) -> Result<Reply> {
    if let Some(failure) = &tx.setting.safe_mode {
        return Ok(show(failure.view()));
    }
    let task = asker.task_if_any_in_chat(tx)?;
    let mut reply = (View::text(say::no_current_task()).with(Block::Note(say::no_current_task_hint())), Data::None);
    if let Some(task) = task {
        let asks = tx.store.open_asks()?;
        reply = (task_view(tx, asker, &task, &asks)?, Data::Task(Box::new(info(&task, &asks))));
    }
    let (mut view, data) = reply;
    if asker.caller == Caller::Owner && !asker.is_at_cli() {
        view = view.extend(server(tx)?);
    }
    Ok(show_with(view, data))
}

fn task_view(tx: &Tx, asker: &Asker, task: &Task, asks: &[Ask]) -> Result<View> {
    let info = info(task, asks);
    let fields = (task.title.iter().map(|title| (say::title(), title.clone())))
        .chain([(say::state(), state(task, &info))])
        .chain(setup(task))
        .chain(task.goal.iter().map(|goal| (say::goal(), headline(&goal.objective, 100))))
        .chain([(say::turns(), turns::history(tx, task)?.len().to_string())])
        .chain([(say::disk(), file_size(tx.store.journal_bytes(task.id)?))])
        .chain((info.queued > 0).then(|| (say::queue(), info.queued.to_string())))
        .chain([(say::updated(), text::ago(text::duration(tx.now.duration_since(task.updated_at))))]);
    let tone = if info.waiting_for_user { Tone::Warning } else { Tone::Neutral };
    let mut view = View::titled(say::task_heading(task.id)).tone(tone).with(Block::Fields(fields.collect()));

    let ask = asks.iter().find(|ask| ask.task == task.id);
    if let Some(ask) = ask {
        view = view.with(Block::Text(say::approval_waits(ask.id))).extend(ask.summary.clone());
    }
    // A chat has a card for this. A terminal may never have shown it.
    if info.waiting_for_user && asker.conversation.channel == ChannelKind::Terminal {
        view = view.extend(ways_on(task, ask));
    }
    if let Some((turn, TurnStatus::Completed)) = task.last_turn {
        let answer = abridge(&tx.setting.masked(&tx.store.transcript(turn)?.answer()), 2000);
        let panel = Block::Panel { id: 0, title: say::last_answer(), blocks: vec![Block::Markdown(answer.clone())] };
        view = view.extend((!answer.is_empty()).then_some(panel));
    }
    Ok(view)
}

/// How to answer a task that waits.
fn ways_on(task: &Task, ask: Option<&Ask>) -> Vec<Block> {
    let button = |label, command: Command| Button::plain(label, command.on(task.id));
    let decide = |label, decision| button(label, Command::Decide { ask: ask.map(|ask| ask.id), decision });
    let buttons = match (ask.map(|ask| &ask.subject), &task.work.run) {
        (Some(Subject::Questions { questions, .. }), _) => {
            let submit = button(turn::submit(), Command::Answer { ask: ask.map(|ask| ask.id), typed: None });
            let skip = decide(turn::skip(), Decision::Deny);
            return vec![Block::Form { questions: questions.clone(), submit }, Block::Buttons(vec![skip])];
        }
        (Some(_), _) => [decide(turn::allow(), Decision::Allow), decide(turn::deny(), Decision::Deny)],
        (None, Some(run)) => [
            button(turn::carry_on(), Command::Continue { turn: Some(run.turn), how: Continuation::Same }),
            button(turn::stop(), Command::Stop { turn: Some(run.turn) }),
        ],
        (None, None) => [button(turn::resume(), Command::ResumeQueue), button(turn::clear(), Command::ClearQueue)],
    };
    vec![Block::Buttons(buttons.into())]
}

fn server(tx: &mut Tx) -> Result<Vec<Block>> {
    let health = health::check(tx)?;
    let calls = health.channels.iter().map(|channel| format!("{} · {}", channel.channel, channel.describe_calls()));
    let calls: Vec<_> = calls.map(Block::Note).collect();
    let unwell = health.channels.into_iter().filter(|channel| channel.state != LinkState::Connected);
    let problems =
        unwell.filter_map(|channel| Some(format!("{}: {}", channel.channel, channel.cause?))).chain(health.problems);
    let line = say::server_line(env!("CARGO_PKG_VERSION"), health.running_turns, health.undelivered + health.set_aside);
    Ok(problems.map(|problem| Block::Text(format!("⚠ {problem}"))).chain([Block::Note(line)]).chain(calls).collect())
}

/// Who works on a task, where, and with what rights.
pub fn setup(task: &Task) -> impl Iterator<Item = (String, String)> {
    let model = task.settings.model.clone().or_else(|| task.model_in_use.clone());
    let Settings { model_provider, reasoning_effort, .. } = task.settings.clone();
    let chosen = [(say::provider(), model_provider), (say::model(), model), (say::thinking(), reasoning_effort)];
    let chosen = chosen.into_iter().filter_map(|(label, value)| Some((label, value?)));
    [(say::agent(), task.agent.clone())].into_iter().chain(chosen).chain([
        (say::folder(), task.cwd.display().to_string()),
        (say::permissions(), task.settings.permission_mode.to_string()),
    ])
}

pub fn state(task: &Task, info: &TaskInfo) -> String {
    match (task.work.run.as_ref().map(|run| run.phase), info.status) {
        (Some(Phase::Stopping { .. }), _) => say::state_stopping(),
        _ if info.waiting_for_user => say::state_waiting(),
        (_, TaskStatus::Starting) => say::state_starting(),
        (_, TaskStatus::Ready) => say::state_ready(),
        (_, TaskStatus::Running) => say::state_running(),
        (_, TaskStatus::Closed) => say::state_closed(),
        (_, TaskStatus::Failed) => say::state_failed(),
    }
}

/// `asks` are the open approvals.
pub fn info(task: &Task, asks: &[Ask]) -> TaskInfo {
    let (work, mut settings) = (&task.work, task.settings.clone());
    settings.model = settings.model.or_else(|| task.model_in_use.clone());
    let in_chat = task.conversation.channel != ChannelKind::Terminal;
    let phase = work.run.as_ref().map(|run| run.phase);
    TaskInfo {
        number: task.id,
        local_session_id: task.uuid.clone(),
        context_key: task.conversation.key(),
        chat_id: in_chat.then(|| task.conversation.chat.clone()),
        thread_id: task.conversation.thread.clone(),
        agent_name: task.agent.clone(),
        cwd: task.cwd.clone(),
        remote_session_id: task.session_id().map(str::to_owned),
        title: task.title.clone(),
        settings,
        last_turn_id: task.last_turn.map(|(turn, _)| turn.name()),
        last_turn_status: task.last_turn.map(|(_, status)| status),
        status: match (&work.run, task.last_turn) {
            _ if task.archived => TaskStatus::Closed,
            (Some(_), _) if task.session_id().is_none() => TaskStatus::Starting,
            (Some(_), _) => TaskStatus::Running,
            (None, Some((_, TurnStatus::Failed))) => TaskStatus::Failed,
            (None, _) => TaskStatus::Ready,
        },
        waiting_for_user: phase == Some(Phase::CutOff)
            || (phase.is_none() && !work.held.is_empty())
            || asks.iter().any(|ask| ask.task == task.id),
        queued: work.queue.len() + work.held.len(),
        created_at: task.created_at,
        updated_at: task.updated_at,
    }
}
