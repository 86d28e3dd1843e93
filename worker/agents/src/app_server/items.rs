//! The items of a turn, as events.

use std::path::{Path, PathBuf};

use agentbot_model::text::agent as text;
use agentbot_model::{Change, FileChange, FileChangeKind, Role, ToolKind, ToolStatus, ToolUpdate, TurnEvent};
use serde::Deserialize;
use serde_json::Value;

use super::{AppServer, Closing, Link, Source, Turn};
use crate::{Report, files, shell};

#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    Started,
    Completed,
}

#[derive(Deserialize)]
pub struct Item {
    id: String,
    status: Option<String>,
    #[serde(flatten)]
    content: Content,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
enum Content {
    UserMessage {
        client_id: Option<String>,
    },
    #[serde(alias = "plan")]
    AgentMessage {
        #[serde(default)]
        text: String,
        phase: Option<String>,
    },
    Reasoning {
        #[serde(default)]
        summary: Vec<String>,
        #[serde(default)]
        content: Vec<String>,
    },
    ContextCompaction,
    SubAgentActivity {
        agent_thread_id: String,
    },
    #[serde(untagged)]
    Tool(Tool),
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
enum Tool {
    CommandExecution {
        command: String,
        cwd: Option<PathBuf>,
        aggregated_output: Option<String>,
        exit_code: Option<i64>,
    },
    FileChange {
        changes: Vec<Patch>,
    },
    McpToolCall {
        server: String,
        tool: String,
        arguments: Option<Value>,
        result: Option<McpResult>,
        error: Option<McpError>,
    },
    DynamicToolCall {
        tool: String,
        arguments: Option<Value>,
    },
    CollabAgentToolCall {
        tool: String,
        prompt: Option<String>,
        #[serde(default)]
        receiver_thread_ids: Vec<String>,
    },
    WebSearch {
        #[serde(default)]
        query: String,
    },
    ImageView {
        path: PathBuf,
    },
    ImageGeneration {
        result: Option<String>,
        saved_path: Option<PathBuf>,
    },
    /// One that the turn was started for.
    #[serde(skip)]
    Compaction,
}

#[derive(Deserialize)]
struct Patch {
    path: PathBuf,
    kind: PatchKind,
    diff: String,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
enum PatchKind {
    Add,
    Delete,
    Update { move_path: Option<PathBuf> },
}

#[derive(Deserialize)]
struct McpResult {
    #[serde(default)]
    content: Vec<McpContent>,
}

#[derive(Deserialize)]
struct McpContent {
    text: Option<String>,
}

#[derive(Deserialize)]
struct McpError {
    message: String,
}

impl AppServer {
    /// Of a sub-agent's items only the tool calls are shown, which its approvals need.
    pub(super) fn take_item(&mut self, item: Item, stage: Stage, source: &Source, turn: &mut Turn, link: &mut Link) {
        let Item { id, status, content } = item;
        let is_own = *source == Source::Own;
        if is_own && stage == Stage::Started {
            turn.progress.closing = None;
        }
        match (content, stage) {
            (Content::SubAgentActivity { agent_thread_id }, _) => self.adopt(agent_thread_id, turn, link),
            (Content::Tool(tool), _) => {
                if let Tool::CollabAgentToolCall { receiver_thread_ids, .. } = &tool {
                    receiver_thread_ids.iter().for_each(|thread| self.adopt(thread.clone(), turn, link));
                }
                turn.progress.delegated |= !is_own;
                tool_changed(&source.key(&id), tool, status.as_deref(), stage, turn, link);
            }
            _ if !is_own => {}
            (Content::UserMessage { client_id }, Stage::Completed) => {
                self.user_message(client_id.as_deref(), turn, link);
            }
            (Content::AgentMessage { phase, .. }, Stage::Started) => message_started(id, role(phase), turn, link),
            (Content::AgentMessage { text, phase }, Stage::Completed) => {
                message_completed(&id, text, role(phase), turn, link);
            }
            (Content::Reasoning { summary, content }, Stage::Completed) => {
                let text = if summary.is_empty() { content } else { summary }.join("\n\n");
                if !text.is_empty() {
                    let item = turn.items.open(&id, link).name();
                    turn.emit(TurnEvent::Reasoning { item, change: Change::Replace(text) }, link);
                }
                turn.items.finish(&id);
            }
            (Content::ContextCompaction, _) => {
                tool_changed(&id, Tool::Compaction, None, stage, turn, link);
            }
            (Content::UserMessage { .. } | Content::Reasoning { .. }, Stage::Started) => {}
        }
    }
}

fn role(phase: Option<String>) -> Option<Role> {
    match phase?.as_str() {
        "commentary" => Some(Role::Commentary),
        "final_answer" | "partial_answer" => Some(Role::Answer),
        _ => None,
    }
}

/// Gives a message a role and leaves its text.
pub fn recast(item: String, role: Role) -> TurnEvent {
    TurnEvent::Message { item, change: Change::Append(String::new()), role: Some(role) }
}

/// Keeps a message that a retry or a steer cut off out of the answer.
pub fn abandon_message(key: &str, turn: &mut Turn, link: &mut Link) {
    if let Some(item) = turn.items.find(key).map(|item| item.name()) {
        turn.items.finish(key);
        turn.emit(recast(item, Role::Commentary), link);
    }
}

fn message_started(key: String, role: Option<Role>, turn: &mut Turn, link: &mut Link) {
    if turn.progress.unfinished.remove(&key) {
        abandon_message(&key, turn, link);
    }
    if let Some(role) = role {
        let item = turn.items.open(&key, link).name();
        turn.progress.unfinished.insert(key);
        turn.emit(recast(item, role), link);
    }
}

fn message_completed(key: &str, text: String, role: Option<Role>, turn: &mut Turn, link: &mut Link) {
    let item = turn.items.open(key, link).name();
    turn.items.finish(key);
    turn.progress.unfinished.remove(key);
    turn.emit(TurnEvent::Message { item: item.clone(), change: Change::Replace(text), role }, link);
    if role != Some(Role::Commentary) {
        let closing = Closing { item, has_role: role.is_some() };
        turn.progress.chain.iter_mut().for_each(|chain| chain.answered(closing.clone()));
        turn.progress.closing = Some(closing);
        turn.report(Report::Settling, link);
    }
}

fn tool_changed(key: &str, mut tool: Tool, status: Option<&str>, stage: Stage, turn: &mut Turn, link: &mut Link) {
    let known = turn.items.find(key).filter(|_| stage == Stage::Completed).cloned();
    let item = known.unwrap_or_else(|| turn.items.open(key, link).clone());
    let status = match (stage, status) {
        (Stage::Started, _) => ToolStatus::Running,
        (Stage::Completed, Some("failed")) => ToolStatus::Failed,
        (Stage::Completed, Some("declined" | "interrupted")) => ToolStatus::Cancelled,
        (Stage::Completed, _) => ToolStatus::Done,
    };
    if stage == Stage::Completed {
        turn.items.finish(key);
    }
    if let (Tool::ImageGeneration { result, saved_path }, ToolStatus::Done) = (&mut tool, status) {
        let base64 = result.take().filter(|result| !result.is_empty());
        turn.report(Report::Drew { base64, saved: saved_path.clone() }, link);
    }
    let update = ToolUpdate { item: item.name(), status: Some(item.status(status)), ..tool.describe(&turn.cwd) };
    if let (Stage::Started, Some(chain)) = (stage, &mut turn.progress.chain) {
        chain.called(&update);
    }
    turn.emit(TurnEvent::Tool(update), link);
}

/// The part of an update that shows a command.
pub fn command(line: &str, cwd: Option<&Path>, folder: &Path) -> ToolUpdate {
    let command = Some(shell::placed(shell::unwrap(line), cwd, folder));
    ToolUpdate { kind: Some(ToolKind::Execute), command, ..ToolUpdate::default() }
}

/// The part of an update that shows a tool that is neither a command nor a patch.
pub fn titled(kind: ToolKind, title: String, input: Option<Value>) -> ToolUpdate {
    let input = input.map(|input| input.to_string());
    ToolUpdate { kind: Some(kind), title: Some(title), input, ..ToolUpdate::default() }
}

impl Tool {
    fn describe(self, folder: &Path) -> ToolUpdate {
        match self {
            Self::CommandExecution { command: line, cwd, aggregated_output, exit_code } => ToolUpdate {
                output: aggregated_output.map(Change::Replace),
                exit_code,
                ..command(&line, cwd.as_deref(), folder)
            },
            Self::FileChange { changes } => ToolUpdate {
                kind: Some(ToolKind::Edit),
                changes: Some(changes.into_iter().map(|patch| patch.describe(folder)).collect()),
                ..ToolUpdate::default()
            },
            Self::McpToolCall { server, tool, arguments, result, error } => {
                let texts = result.map(|result| result.content.into_iter().filter_map(|content| content.text));
                let output = error.map(|error| error.message).or(texts.map(|texts| Vec::from_iter(texts).join("\n")));
                ToolUpdate {
                    output: output.map(Change::Replace),
                    ..titled(ToolKind::Other, format!("{server}.{tool}"), arguments)
                }
            }
            Self::DynamicToolCall { tool, arguments } => titled(ToolKind::Other, tool, arguments),
            Self::CollabAgentToolCall { tool, prompt, .. } => {
                titled(ToolKind::Other, text::sub_agent(tool), prompt.map(Value::String))
            }
            Self::WebSearch { query } => titled(ToolKind::Web, text::web_search(query), None),
            Self::ImageView { path } => titled(ToolKind::Read, text::view_image(files::shown(&path, folder)), None),
            Self::ImageGeneration { saved_path, .. } => ToolUpdate {
                output: saved_path.map(|path| Change::Replace(files::shown(&path, folder))),
                ..titled(ToolKind::Other, text::generate_image(), None)
            },
            Self::Compaction => titled(ToolKind::Compact, text::compact(), None),
        }
    }
}

impl Patch {
    /// For a file that is added or deleted, `diff` is its plain content.
    fn describe(self, folder: &Path) -> FileChange {
        let (kind, diff) = match self.kind {
            PatchKind::Add => (FileChangeKind::Add, files::hunks("", &self.diff)),
            PatchKind::Delete => (FileChangeKind::Delete, files::hunks(&self.diff, "")),
            PatchKind::Update { move_path: None } => (FileChangeKind::Update, self.diff),
            PatchKind::Update { move_path: Some(to) } => {
                let remark = format!("\n\nMoved to: {}", to.display());
                let diff = self.diff.strip_suffix(&remark).unwrap_or(&self.diff).to_owned();
                (FileChangeKind::Move { to: files::shown(&to, folder) }, diff)
            }
        };
        FileChange { path: files::shown(&self.path, folder), kind, diff }
    }
}
