//! Tool calls as events.

use std::path::{Path, PathBuf};

use agent_client_protocol_schema::v1::{self as acp, ToolCallContent, ToolCallStatus, ToolCallUpdate};
use agentbot_model::{Change, FileChange, FileChangeKind, ToolKind, ToolStatus, ToolUpdate, TurnEvent};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{Link, Turn, updates};
use crate::items::Item;
use crate::{files, shell};

/// Arguments of a shell tool that do not change what its command may do.
const INCIDENTAL: [&str; 4] = ["description", "timeout", "is_background", "run_in_background"];

#[derive(Deserialize)]
struct ShellInput {
    #[serde(alias = "cmd")]
    command: Option<CommandLine>,
    workdir: Option<PathBuf>,
    #[serde(alias = "directory", alias = "dir_path")]
    cwd: Option<PathBuf>,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum CommandLine {
    Line(String),
    Words(Vec<String>),
}

#[derive(Deserialize)]
#[serde(untagged)]
enum RawOutput {
    Nested {
        metadata: Box<RawOutput>,
    },
    Exit {
        #[serde(alias = "exit_code", alias = "exitCode")]
        exit: i64,
    },
}

/// A call that begins, or is asked about. Gives its item, for which there is always an event.
pub fn announced(call: ToolCallUpdate, turn: &mut Turn, link: &mut Link) -> String {
    let key = &*call.tool_call_id.0;
    if !turn.items.is_open(key) {
        turn.progress.stream = None;
    }
    let item = turn.items.open(key, link);
    let update = merge(call.fields, item, &turn.cwd);
    let update = ToolUpdate { kind: Some(item.kind), ..update };
    let item = update.item.clone();
    emit(key, update, turn, link);
    item
}

pub fn changed(call: ToolCallUpdate, turn: &mut Turn, link: &mut Link) {
    let key = &*call.tool_call_id.0;
    match turn.items.find(key) {
        Some(item) => {
            let update = merge(call.fields, item, &turn.cwd);
            emit(key, update, turn, link);
        }
        // Some agents never announce a call. An update without a title trails one long finished.
        None if call.fields.title.is_some() => drop(announced(call, turn, link)),
        None => {}
    }
}

fn emit(key: &str, update: ToolUpdate, turn: &mut Turn, link: &mut Link) {
    if update.status.is_some() {
        turn.items.finish(key);
    }
    if update != (ToolUpdate { item: update.item.clone(), ..ToolUpdate::default() }) {
        turn.emit(TurnEvent::Tool(update), link);
    }
}

fn merge(fields: acp::ToolCallUpdateFields, item: &mut Item, folder: &Path) -> ToolUpdate {
    let kind = fields.kind.map(kind);
    item.kind = kind.unwrap_or(item.kind);
    let status = match fields.status {
        Some(ToolCallStatus::Completed) => Some(ToolStatus::Done),
        Some(ToolCallStatus::Failed) => Some(item.status(ToolStatus::Failed)),
        _ => None,
    };
    let (mut texts, mut changes) = (Vec::new(), Vec::new());
    for content in fields.content.into_iter().flatten() {
        match content {
            ToolCallContent::Content(content) => texts.extend(updates::text_of(content.content)),
            ToolCallContent::Diff(diff) => changes.push(change(&diff, folder)),
            _ => {}
        }
    }
    let raw_input = fields.raw_input.filter(|input| changes.is_empty() && *input != Value::Object(Map::new()));
    let (command, input) = raw_input.map_or((None, None), |input| split_input(&input, item, folder));
    ToolUpdate {
        item: item.name(),
        kind,
        title: fields.title,
        command,
        input,
        status,
        output: (!texts.is_empty()).then(|| Change::Replace(unfenced(texts.join("\n")))),
        exit_code: fields.raw_output.and_then(|output| RawOutput::deserialize(output).ok()).map(RawOutput::exit_code),
        changes: (!changes.is_empty()).then_some(changes),
    }
}

fn kind(kind: acp::ToolKind) -> ToolKind {
    match kind {
        acp::ToolKind::Execute => ToolKind::Execute,
        acp::ToolKind::Edit | acp::ToolKind::Delete | acp::ToolKind::Move => ToolKind::Edit,
        acp::ToolKind::Read | acp::ToolKind::Search => ToolKind::Read,
        acp::ToolKind::Fetch => ToolKind::Web,
        _ => ToolKind::Other,
    }
}

/// The command, and the input as text unless the command says it all.
fn split_input(input: &Value, item: &mut Item, folder: &Path) -> (Option<String>, Option<String>) {
    let Some(shell) = ShellInput::deserialize(input).ok().filter(|_| item.kind == ToolKind::Execute) else {
        return (None, Some(input.to_string()));
    };
    if let Some(cwd) = shell.workdir.or(shell.cwd) {
        item.cwd = Some(cwd).filter(|cwd| cwd != folder);
    }
    let command = shell.command.map(|command| match command {
        CommandLine::Line(line) => shell::unwrap(&line),
        CommandLine::Words(words) => shell::unwrap_words(&words),
    });
    let says_all = shell.rest.keys().all(|key| INCIDENTAL.contains(&key.as_str()));
    (command.map(|line| shell::placed(line, item.cwd.as_deref(), folder)), (!says_all).then(|| input.to_string()))
}

fn change(diff: &acp::Diff, folder: &Path) -> FileChange {
    let old = diff.old_text.as_deref().unwrap_or_default();
    FileChange {
        path: files::shown(&diff.path, folder),
        kind: if old.is_empty() { FileChangeKind::Add } else { FileChangeKind::Update },
        diff: files::hunks(old, &diff.new_text),
    }
}

/// Output is plain text here, so the one fence that some agents put around it goes.
fn unfenced(text: String) -> String {
    let inside = || {
        let (opening, rest) = text.split_once('\n')?;
        let fence = opening.trim_end_matches(|c: char| c.is_ascii_alphanumeric());
        let inside = rest.trim_end().strip_suffix(fence)?;
        (fence.starts_with("```") && !inside.contains(fence)).then(|| inside.to_owned())
    };
    inside().unwrap_or(text)
}

impl RawOutput {
    fn exit_code(self) -> i64 {
        match self {
            Self::Nested { metadata } => metadata.exit_code(),
            Self::Exit { exit } => exit,
        }
    }
}
