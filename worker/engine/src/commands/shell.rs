//! Starting a shell command, and what its card offers.

use agentbot_model::command::ShellAction;
use agentbot_model::control::{Data, Reply};
use agentbot_model::text::{shell as say, task as task_text};
use agentbot_model::{Block, Button, ChannelKind, Command, Failure, Screen, ShellId, View, file_size, headline};
use agentbot_store::{Caller, Shell};

use super::{Asker, new, prompt, receipt, show};
use crate::db::Tx;
use crate::delivery;
use crate::error::Result;
use crate::shell::{self, Ends};

const MOST_RUNNING: usize = 20;
/// In bytes. Linux passes a program no argument much longer.
const LONGEST_LINE: usize = 100_000;
/// In bytes. A terminal drops the rest of a longer line.
const LONGEST_INPUT: usize = 4000;
/// How many bytes of output an agent is given.
const FOR_AGENT: usize = 32_000;

pub fn run(tx: &mut Tx, asker: &Asker, line: String) -> Result<Reply> {
    let task = asker.task_if_any_in_chat(tx)?;
    if task.is_none() && asker.conversation.thread.is_some() {
        return Err(Failure::user(say::topic_without_task()).hint(say::topic_without_task_hint()).into());
    }
    must_fit(&line, LONGEST_LINE)?;
    if tx.store.running_shells()?.len() >= MOST_RUNNING {
        return Err(Failure::user(say::too_many(MOST_RUNNING)).hint(say::too_many_hint()).into());
    }
    let cwd = new::existing_folder(&asker.path(tx, task.as_ref().map(|task| task.cwd.clone()), ""))?;
    let conversation = asker.place(task.as_ref());
    // A terminal follows the output itself, but an agent that had to ask has long stopped waiting.
    let followed =
        asker.conversation.channel == ChannelKind::Terminal && !matches!(asker.caller, Caller::AllowedAgent(_));
    let to = tx.store.address(&conversation, asker.message.as_ref().map(|message| message.id.clone()))?;
    let origin = asker.origin()?;
    let shell = tx.store.add(|id| Shell {
        id,
        origin,
        caller: asker.caller.clone(),
        conversation,
        task: task.map(|task| task.id),
        line,
        cwd,
        keeper: Some(format!("s{:08x}", uuid::Uuid::new_v4().as_fields().0)),
        card: (!followed).then_some(to),
        created_at: tx.now,
        started: false,
        cancelled: false,
        input: Vec::new(),
        inputs: 0,
        offset: 0,
        screen: Screen::default(),
        length: 0,
        ending: None,
        ended_at: None,
    })?;
    shell::wake(tx, &shell);
    Ok(Reply { data: Data::Shell(shell.id), ..receipt(say::started(shell.id)) })
}

pub fn list(tx: &Tx) -> Result<Reply> {
    let shells = tx.store.running_shells()?;
    if shells.is_empty() {
        return Ok(show(View::text(say::none_running())));
    }
    let lines = shells.iter().map(|shell| (shell.id.to_string(), headline(&tx.setting.masked(&shell.line), 80)));
    let cancel =
        |id| Button::danger(say::cancel_number(id), Command::OnShell { shell: Some(id), action: ShellAction::Cancel });
    let buttons = Block::Buttons(shells.iter().map(|shell| cancel(shell.id)).collect());
    Ok(show(View::titled(say::running_title()).extend([Block::Fields(lines.collect()), buttons])))
}

pub fn act(tx: &mut Tx, asker: &Asker, id: Option<ShellId>, action: ShellAction) -> Result<Reply> {
    let needs_running = matches!(action, ShellAction::Cancel | ShellAction::Type(_));
    let shell: Shell = match id {
        Some(id) => tx.store.find(id)?.ok_or_else(|| Failure::user(say::forgotten(id)))?,
        None if needs_running => {
            let here = tx.store.running_shells()?.into_iter().rfind(|shell| shell.conversation == asker.conversation);
            here.ok_or_else(|| Failure::user(say::none_here()))?
        }
        None => tx.store.last_shell(&asker.conversation)?.ok_or_else(|| Failure::user(say::none_here()))?,
    };
    if needs_running && shell.ending.is_some() {
        return Err(Failure::user(say::over(shell.id)).into());
    }
    match action {
        ShellAction::Cancel => shell::cancel(tx, shell).map(|()| receipt(say::cancelling())),
        ShellAction::Type(typed) => {
            let text = typed.or_else(|| asker.filled.first()?.text.clone());
            enter(tx, shell, &text.unwrap_or_default())
        }
        ShellAction::SendFile => send_file(tx, asker, &shell),
        ShellAction::HandOver => hand_over(tx, asker, &shell),
    }
}

fn enter(tx: &mut Tx, mut shell: Shell, text: &str) -> Result<Reply> {
    must_fit(text, LONGEST_INPUT)?;
    if shell.cancelled {
        return Err(Failure::user(say::over(shell.id)).into());
    }
    let keys = match text {
        "^C" => "\x03".into(),
        "^D" => "\x04".into(),
        _ => text.lines().collect::<Vec<_>>().join("\r") + "\r",
    };
    shell.inputs += 1;
    shell.input.push((shell.inputs, keys));
    tx.store.save(&shell)?;
    shell::wake(tx, &shell);
    Ok(receipt(say::typed()))
}

fn send_file(tx: &mut Tx, asker: &Asker, shell: &Shell) -> Result<Reply> {
    tx.setting.carrier(asker.conversation.channel).ok_or_else(|| Failure::user(task_text::files_need_a_chat()))?;
    let (name, text) = (format!("command-{}.txt", shell.id), shell::whole_output(tx, shell)?);
    if text.is_empty() {
        return Err(Failure::user(say::no_output()).into());
    }
    let to = tx.store.address(&asker.conversation, asker.message.as_ref().map(|message| message.id.clone()))?;
    delivery::post_file(tx, asker.origin()?, to, name.clone(), text.as_bytes())?;
    Ok(receipt(task_text::sending_file(name)))
}

/// To the task that the command ran for, which may no longer be the current one.
fn hand_over(tx: &mut Tx, asker: &Asker, shell: &Shell) -> Result<Reply> {
    let output = Ends::read(tx, shell, FOR_AGENT)?.excerpt(FOR_AGENT, usize::MAX);
    let intro = say::for_agent(shell.cwd.display(), shell::state(shell));
    let text = tx.setting.masked(&[intro, fenced(&shell.line), fenced(&output)].join("\n\n"));
    let asker = Asker::of(&tx.store.get(asker.origin()?)?, shell.task.map(|task| task.to_string()));
    prompt::steer(tx, &asker, text, Vec::new())
}

/// In a fence that nothing in the text can close.
fn fenced(text: &str) -> String {
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}\n{}\n{fence}", text.trim_end())
}

fn must_fit(text: &str, most: usize) -> Result<()> {
    if text.len() > most { Err(Failure::user(say::too_long(file_size(most as u64))).into()) } else { Ok(()) }
}
