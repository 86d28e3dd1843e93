//! Approvals: which need the owner, what their cards show, and the first answer winning.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use agentbot_agents::{Order, RequestId};
use agentbot_model::text::{command, turn as say};
use agentbot_model::{
    AskId, Block, Button, ChannelKind, Command, Decision, Failure, FileChangeKind, Pause, PermissionMode, Tone, Tool,
    ToolKind, Transcript, TurnEvent, TurnId, View, abridge,
};
use agentbot_store::{Ask, Caller, Fact, Grant, Phase, Prompt, Purpose, Subject, Task, Turn, Verdict};
use serde::{Deserialize, Serialize};

use super::Happening;
use crate::db::Tx;
use crate::delivery::{self, Letter};
use crate::error::Result;
use crate::processes;

/// A settled card keeps this many blocks, of about this many bytes each.
const SUMMARY: (usize, usize) = (6, 1200);

/// The folders holding our profile or program in which the owner has let agents work.
#[derive(Default, Serialize, Deserialize)]
struct AcceptedFolders(BTreeSet<PathBuf>);

impl Fact for AcceptedFolders {
    const NAME: &'static str = "accepted_folders";
}

/// What the owner must allow before these prompts may run in this task.
pub fn leave_needed(tx: &Tx, task: &Task, prompts: &[Prompt]) -> Result<Option<Subject>> {
    let mode = task.settings.permission_mode;
    let exposed = mode == PermissionMode::Confirm && exposes_us(tx, &task.cwd);
    if exposed && !tx.store.fact::<AcceptedFolders>()?.0.contains(&task.cwd) {
        return Ok(Some(Subject::Folder(task.cwd.clone())));
    }
    let outsider = prompts.iter().any(|prompt| matches!(prompt.author, Caller::Collaborator(_)));
    Ok((outsider && (exposed || mode == PermissionMode::Auto)).then_some(Subject::Prompt))
}

fn exposes_us(tx: &Tx, folder: &Path) -> bool {
    let (profile, config) = (&tx.setting.profile, &tx.setting.config);
    let data = profile.data();
    let ours = [profile.home(), profile.config_file(), &data, &config.database, &tx.setting.exe];
    // Both a link and what it leads to can be replaced.
    let mut ours = ours.into_iter().flat_map(|path| [Some(path.to_owned()), dunce::canonicalize(path).ok()]).flatten();
    ours.any(|path| path.starts_with(folder)) || dunce::canonicalize(&data).is_ok_and(|data| folder.starts_with(data))
}

pub fn ask_leave(tx: &mut Tx, task: &Task, turn: &Turn) -> Result<Option<Happening>> {
    let prompts = task.work.run.as_ref().map(|run| run.prompts.as_slice()).unwrap_or_default();
    let Some(subject) = leave_needed(tx, task, prompts)? else { return Ok(Some(Happening::Leave)) };
    let (title, why) = match subject {
        Subject::Folder(_) => (say::ask_folder(), say::ask_folder_why()),
        _ => (say::ask_prompt(), say::ask_prompt_why()),
    };
    let blocks = prompts.iter().map(|prompt| Block::code("", &prompt.text));
    let blocks = [Block::Text(task.cwd.display().to_string()), Block::Text(why)].into_iter().chain(blocks);
    put(tx, task, turn, subject, View::titled(title).extend(blocks)).map(|()| None)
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
    let running = matches!(task.work.run.as_ref().map(|run| run.phase), Some(Phase::Running { .. }));
    let allow = match (task.settings.permission_mode, tool.kind) {
        _ if !running => false,
        (PermissionMode::Auto, _) => true,
        (PermissionMode::Readonly, ToolKind::Execute | ToolKind::Edit | ToolKind::Other) => {
            tx.journal(turn.id, TurnEvent::Notice(say::refused_readonly(tool.label(usize::MAX))))?;
            false
        }
        _ if !grants.is_empty() && grants.iter().all(|grant| task.grants.contains(grant)) => true,
        _ => return put(tx, task, turn, Subject::Request { request: request.0, grants }, describe(tool, reason)),
    };
    reply(tx, turn, request, allow)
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

fn put(tx: &mut Tx, task: &Task, turn: &Turn, subject: Subject, view: View) -> Result<()> {
    let mut summary = View::default().extend(view.blocks.iter().take(SUMMARY.0).cloned());
    summary.each_text(&mut |text| *text = abridge(&tx.setting.masked(text), SUMMARY.1));
    let grantable = matches!(&subject, Subject::Request { grants, .. } if !grants.is_empty());
    let ask =
        tx.store.add(|id| Ask { id, task: task.id, turn: turn.id, subject, summary: summary.blocks, verdict: None })?;

    let decide = |decision| Command::Decide { ask: Some(ask.id), decision };
    let buttons = [
        Some(Button::primary(say::allow(), decide(Decision::Allow))),
        grantable.then(|| Button::plain(say::allow_for_task(), decide(Decision::AllowForTask))),
        Some(Button::plain(say::deny(), decide(Decision::Deny))),
        Some(Button::danger(say::stop(), Command::Stop { turn: Some(turn.id) })),
    ];
    let in_chat = turn.address.conversation.channel != ChannelKind::Terminal;
    let view = view
        .tone(Tone::Warning)
        .with(Block::Note(say::ask_where(task.id, &task.agent, task.cwd.display())))
        .with(Block::Buttons(buttons.into_iter().flatten().collect()))
        .extend(in_chat.then(|| Block::Note(say::ask_typed(ask.id))));
    tx.journal(turn.id, TurnEvent::Paused(Some(Pause::Approval)))?;
    delivery::post(tx, Letter::about(turn, key(ask.id), Purpose::Approval, view))
}

/// Applies the owner's decision, unless the approval is already settled, and says what was decided.
pub fn answer(tx: &mut Tx, ask: Ask, decision: Decision, through: ChannelKind) -> Result<String> {
    if let Some(verdict) = ask.verdict {
        return Err(Failure::user(command::already_settled(wording(verdict).0)).into());
    }
    let verdict = Verdict::Decided { decision, through };
    let (mut task, turn): (Task, Turn) = (tx.store.get(ask.task)?, tx.store.get(ask.turn)?);
    let (subject, allow) = (ask.subject.clone(), decision != Decision::Deny);
    settle(tx, ask, verdict)?;
    go_on(tx, turn.id)?;
    match subject {
        Subject::Request { request, grants } => {
            if decision == Decision::AllowForTask {
                task.grants.extend(grants);
                tx.store.save(&task)?;
            }
            reply(tx, &turn, RequestId(request), allow)?;
        }
        Subject::Folder(_) | Subject::Prompt if !allow => super::apply(tx, &mut task, Happening::Stop)?,
        Subject::Folder(folder) => {
            tx.store.change_fact(|AcceptedFolders(folders)| folders.insert(folder))?;
            super::apply(tx, &mut task, Happening::Leave)?;
        }
        Subject::Prompt => super::apply(tx, &mut task, Happening::Leave)?,
    }
    Ok(wording(verdict).0)
}

pub fn withdraw(tx: &mut Tx, turn: TurnId, withdrawn: &RequestId) -> Result<()> {
    for ask in open(tx, turn)? {
        if matches!(&ask.subject, Subject::Request { request, .. } if *request == withdrawn.0) {
            settle(tx, ask, Verdict::Void)?;
            go_on(tx, turn)?;
        }
    }
    Ok(())
}

pub fn void_all(tx: &mut Tx, turn: TurnId) -> Result<()> {
    open(tx, turn)?.into_iter().try_for_each(|ask| settle(tx, ask, Verdict::Void))
}

fn settle(tx: &mut Tx, mut ask: Ask, verdict: Verdict) -> Result<()> {
    let (title, tone) = wording(verdict);
    let view = View::titled(title).tone(tone).extend(std::mem::take(&mut ask.summary));
    ask.verdict = Some(verdict);
    tx.store.save(&ask)?;
    tx.announce();
    delivery::edit(tx, &key(ask.id), format!("settled:{}", ask.id), view)
}

fn go_on(tx: &mut Tx, turn: TurnId) -> Result<()> {
    if open(tx, turn)?.is_empty() { tx.journal(turn, TurnEvent::Paused(None)) } else { Ok(()) }
}

fn reply(tx: &mut Tx, turn: &Turn, request: RequestId, allow: bool) -> Result<()> {
    turn.keeper.map_or(Ok(()), |keeper| processes::order(tx, keeper, Order::Answer { request, allow }))
}

fn open(tx: &Tx, turn: TurnId) -> Result<Vec<Ask>> {
    Ok(tx.store.open_asks()?.into_iter().filter(|ask| ask.turn == turn).collect())
}

fn wording(verdict: Verdict) -> (String, Tone) {
    let Verdict::Decided { decision, through } = verdict else { return (say::void(), Tone::Neutral) };
    let place = if through == ChannelKind::Terminal { say::at_terminal() } else { say::in_chat() };
    match decision {
        Decision::Allow => (say::allowed(place), Tone::Success),
        Decision::AllowForTask => (say::allowed_for_task(place), Tone::Success),
        Decision::Deny => (say::denied(place), Tone::Neutral),
    }
}

fn key(ask: AskId) -> String {
    format!("ask:{ask}")
}
