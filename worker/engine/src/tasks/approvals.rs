//! Approvals: which need the owner, what their cards show, and what a decision does.

use std::path::{Path, PathBuf};

use agentbot_agents::{Order, RequestId};
use agentbot_model::text::{command, turn as say};
use agentbot_model::{
    AskId, Block, Button, ChannelKind, Command, Conversation, Decision, Failure, FileChangeKind, Invocation,
    PermissionMode, TaskId, Tool, ToolKind, Transcript, TurnEvent, View, chat,
};
use agentbot_store::{Ask, Caller, Grant, Input, Phase, Subject, Task, Turn, Verdict};

use super::rights::{self, AcceptedFolders};
use super::{Happening, asks};
use crate::db::Tx;
use crate::error::{Error, Result};
use crate::intake::{self, Arrival};
use crate::processes;

const MOST_OPEN_COMMANDS: usize = 10;

pub fn ask_leave(tx: &mut Tx, task: &Task, turn: &Turn) -> Result<Option<Happening>> {
    let prompts = task.work.run.as_ref().map(|run| run.prompts.as_slice()).unwrap_or_default();
    let Some(subject) = rights::leave_needed(tx, task, prompts)? else { return Ok(Some(Happening::Leave)) };
    let (title, why) = match subject {
        Subject::Folder(_) => (say::ask_folder(), say::ask_folder_why()),
        _ => (say::ask_prompt(), say::ask_prompt_why()),
    };
    let blocks = prompts.iter().map(|prompt| Block::code("", &prompt.text));
    let blocks = [Block::Text(task.cwd.display().to_string()), Block::Text(why)].into_iter().chain(blocks);
    put(tx, task, Some(turn), subject, View::titled(title).extend(blocks)).map(|_| None)
}

/// Puts to the owner a command that an agent may not give on its own. Its turn does not wait.
pub fn ask_command(tx: &mut Tx, task: TaskId, invocation: Invocation, cwd: PathBuf) -> Result<AskId> {
    if tx.store.open_asks()?.iter().filter(|ask| ask.task == task && ask.turn.is_none()).count() >= MOST_OPEN_COMMANDS {
        return Err(Failure::user(command::too_many_asks()).into());
    }
    let view = View::titled(say::ask_command())
        .extend(spell_out(&invocation, &cwd)?)
        .with(Block::Text(say::ask_command_why()));
    put(tx, &tx.store.get(task)?, None, Subject::Command { invocation, cwd }, view)
}

/// Every field of the command and the folder that its paths start from, so that nothing is allowed unseen.
fn spell_out(invocation: &Invocation, cwd: &Path) -> Result<Vec<Block>> {
    let command = match (&invocation.command, chat::typed_form(invocation)) {
        (Command::Set { .. }, Some(typed)) => typed,
        (command, _) => {
            let fields = serde_json::to_value(command).and_then(serde_json::from_value::<serde_json::Map<_, _>>);
            let lines = fields.map_err(Error::bug)?.into_iter().filter(|(_, value)| !value.is_null()).map(
                |(name, value)| match (name.as_str(), value.as_str()) {
                    ("do", Some(verb)) => verb.replace('_', " "),
                    (_, Some(text)) => format!("{name}: {text}"),
                    (_, None) => format!("{name}: {value}"),
                },
            );
            lines.collect::<Vec<_>>().join("\n")
        }
    };
    let task = invocation.task.clone().map(|task| (say::ask_on_task(), task));
    let fields = task.into_iter().chain([(say::ask_from(), cwd.display().to_string())]);
    Ok(vec![Block::code("", command), Block::Fields(fields.collect())])
}

/// Answers an agent's request by the task's mode and grants, or else puts it to the owner.
pub fn agent_asks(
    tx: &mut Tx,
    task: &Task,
    turn: &Turn,
    request: RequestId,
    item: &str,
    reason: Option<String>,
) -> Result<()> {
    let transcript = Transcript::from_iter(tx.store.item_events(turn.id, item, turn.attempt_after)?);
    let tool = transcript.tools().next().cloned().unwrap_or_default();
    let grants = grants(&tool);
    let allow = match (task.settings.permission_mode.min(turn.mode), tool.kind) {
        _ if !is_running(task) => false,
        (PermissionMode::Auto, _) => true,
        (PermissionMode::Readonly, ToolKind::Execute | ToolKind::Edit | ToolKind::Other) => {
            tx.journal(turn.id, TurnEvent::Notice(say::refused_readonly(tool.label(usize::MAX))))?;
            false
        }
        _ if !grants.is_empty() && grants.iter().all(|grant| task.grants.contains(grant)) => true,
        _ => {
            let subject = Subject::Request { request: request.0, grants };
            return put(tx, task, Some(turn), subject, describe(tool, reason)).map(drop);
        }
    };
    tell_agent(tx, turn, Order::Answer { request, allow })
}

/// What "Allow for this task" would cover. Nothing, where the agent has not said what it will do.
fn grants(tool: &Tool) -> Vec<Grant> {
    let mut grants: Vec<_> = tool.command.iter().cloned().map(Grant::Command).collect();
    for change in &tool.changes {
        grants.push(Grant::Edit(change.path.clone()));
        if let FileChangeKind::Move { to } = &change.kind {
            grants.push(Grant::Edit(to.clone()));
        }
    }
    if !matches!(tool.kind, ToolKind::Execute | ToolKind::Edit) {
        grants.extend(tool.input.clone().map(|input| Grant::Tool { title: tool.title.clone(), input }));
    }
    grants
}

fn describe(tool: Tool, reason: Option<String>) -> View {
    let mut blocks: Vec<_> = reason.map(Block::Text).into_iter().collect();
    let title = match &tool.command {
        Some(command) => {
            blocks.push(Block::code("bash", command));
            say::ask_run()
        }
        None if tool.changes.is_empty() => {
            blocks.push(Block::Text(tool.title));
            say::ask_other()
        }
        None => say::ask_edit(),
    };
    blocks.extend(tool.input.filter(|_| tool.changes.is_empty()).map(|input| Block::code("json", input)));
    for change in tool.changes {
        blocks.push(Block::Text(match change.kind {
            FileChangeKind::Add => say::file_added(change.path),
            FileChangeKind::Update => say::file_updated(change.path),
            FileChangeKind::Delete => say::file_deleted(change.path),
            FileChangeKind::Move { to } => say::file_moved(change.path, to),
        }));
        blocks.extend((!change.diff.is_empty()).then(|| Block::code("diff", change.diff)));
    }
    View::titled(title).extend(blocks)
}

fn put(tx: &mut Tx, task: &Task, turn: Option<&Turn>, subject: Subject, view: View) -> Result<AskId> {
    let grantable = matches!(&subject, Subject::Request { grants, .. } if !grants.is_empty());
    asks::put(tx, task, turn, subject, view, |id| {
        let decide = |decision| Command::Decide { ask: Some(id), decision };
        let buttons = [
            Some(Button::primary(say::allow(), decide(Decision::Allow))),
            grantable.then(|| Button::plain(say::allow_for_task(), decide(Decision::AllowForTask))),
            Some(Button::plain(say::deny(), decide(Decision::Deny))),
            turn.map(|turn| Button::danger(say::stop(), Command::Stop { turn: Some(turn.id) })),
        ];
        (vec![Block::Buttons(buttons.into_iter().flatten().collect())], say::ask_typed(id))
    })
}

/// Applies the owner's decision, unless the approval is already settled, and says what was decided.
pub fn decide_on(tx: &mut Tx, ask: Ask, decision: Decision, through: ChannelKind) -> Result<String> {
    let grantable = matches!(&ask.subject, Subject::Request { grants, .. } if !grants.is_empty());
    let decision = if decision == Decision::AllowForTask && !grantable { Decision::Allow } else { decision };
    let said = asks::conclude(tx, &ask, Verdict::Decided { decision, through }, Vec::new())?;
    let (mut task, allow): (Task, _) = (tx.store.get(ask.task)?, decision != Decision::Deny);
    let turn = ask.turn.map(|turn| tx.store.get::<Turn>(turn)).transpose()?;
    let tell = |tx: &mut Tx, order| turn.as_ref().map_or(Ok(()), |turn| tell_agent(tx, turn, order));
    match ask.subject {
        Subject::Request { request, grants } => {
            if decision == Decision::AllowForTask {
                task.grants.extend(grants);
                tx.store.save(&task)?;
            }
            tell(tx, Order::Answer { request: RequestId(request), allow })?;
        }
        Subject::Questions { request, .. } => tell(tx, Order::Reply { request: RequestId(request), answers: None })?,
        Subject::Folder(_) | Subject::Prompt if !allow => super::apply(tx, &mut task, Happening::Stop)?,
        Subject::Folder(folder) => {
            tx.store.change_fact(|AcceptedFolders(folders)| folders.insert(folder))?;
            super::apply(tx, &mut task, Happening::Leave)?;
        }
        Subject::Prompt => super::apply(tx, &mut task, Happening::Leave)?,
        Subject::Command { .. } if !allow => {}
        Subject::Command { invocation, cwd } => {
            let (key, caller) = (format!("allowed:{}", ask.id), Caller::AllowedAgent(task.id));
            let input = Input::Request { invocation, cwd };
            intake::store(tx, Arrival { key, twin: None, conversation: Conversation::cli(), caller, input })?;
        }
    }
    Ok(said)
}

pub fn is_running(task: &Task) -> bool {
    matches!(task.work.run.as_ref().map(|run| run.phase), Some(Phase::Running { .. }))
}

pub fn tell_agent(tx: &mut Tx, turn: &Turn, order: Order) -> Result<()> {
    turn.keeper.map_or(Ok(()), |keeper| processes::order(tx, keeper, order))
}
