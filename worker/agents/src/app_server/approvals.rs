//! The app-server's requests for permission, and its questions.

use std::path::PathBuf;

use agentbot_model::text::agent as text;
use agentbot_model::{Question, QuestionOption, ToolKind, ToolUpdate, TurnEvent};
use serde::Deserialize;
use serde_json::{Value, json};

use super::notifications::Address;
use super::{AppServer, Link, Source, Turn, Turns, items};
use crate::approvals::{Answers, Subject};
use crate::form::{self, Form};
use crate::items::fresh_name;
use crate::questions::Questionnaire;
use crate::rpc::{Body, Id, Refusal};

enum Request {
    Command(Command),
    Patch(Patch),
    Permissions(Permissions),
    McpTool(Elicitation),
    Questions(Questionnaire),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Command {
    item_id: String,
    /// Set where the request is for a part of the item, such as input to a running command.
    approval_id: Option<String>,
    command: Option<String>,
    cwd: Option<PathBuf>,
    reason: Option<String>,
    network_approval_context: Option<Network>,
    additional_permissions: Option<Value>,
}

#[derive(Deserialize)]
struct Network {
    host: String,
    protocol: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Patch {
    item_id: String,
    reason: Option<String>,
}

#[derive(Deserialize)]
struct Permissions {
    permissions: Value,
    reason: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Elicitation {
    server_name: String,
    #[serde(default)]
    message: String,
    #[serde(rename = "_meta")]
    meta: Option<ElicitationMeta>,
}

#[derive(Deserialize)]
struct ElicitationMeta {
    codex_approval_kind: Option<String>,
    tool_params: Option<Value>,
}

#[derive(Deserialize)]
struct UserInput {
    questions: Vec<Asked>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Asked {
    id: String,
    question: String,
    options: Option<Vec<QuestionOption>>,
    #[serde(default)]
    is_other: bool,
    #[serde(default)]
    is_secret: bool,
}

impl From<Asked> for Question {
    fn from(Asked { id, question: text, options, is_other: other, is_secret: secret }: Asked) -> Self {
        Self { id, text, options: options.unwrap_or_default(), multiple: false, other, required: false, secret }
    }
}

impl Request {
    fn parse(method: &str, params: Body) -> Result<Self, Refusal> {
        let request = match method {
            "item/commandExecution/requestApproval" => params.parse().map(Self::Command),
            "item/fileChange/requestApproval" => params.parse().map(Self::Patch),
            "item/permissions/requestApproval" => params.parse().map(Self::Permissions),
            "mcpServer/elicitation/request" => match params.parse::<Elicitation>() {
                Some(approval) if approval.is_tool_approval() => Some(Self::McpTool(approval)),
                _ => Some(Self::Questions(Questionnaire::Form(Form::parse(params)?))),
            },
            "item/tool/requestUserInput" => {
                let input = params.parse::<UserInput>().filter(|input| !input.questions.is_empty());
                let questions = input.map(|input| input.questions.into_iter().map(Question::from).collect());
                questions.map(Questionnaire::Plain).map(Self::Questions)
            }
            _ => return Err(Refusal::Unsupported),
        };
        request.ok_or(Refusal::Unreadable)
    }
}

impl Elicitation {
    fn is_tool_approval(&self) -> bool {
        self.meta.as_ref().and_then(|meta| meta.codex_approval_kind.as_deref()) == Some("mcp_tool_call")
    }
}

impl AppServer {
    pub(super) fn take_request(
        &mut self,
        id: Id,
        method: &str,
        params: Body,
        turns: &mut Turns,
        link: &mut Link,
    ) -> Result<(), Refusal> {
        let request = Request::parse(method, params)?;
        let Address { thread_id, turn_id } = params.parse().ok_or(Refusal::Unreadable)?;
        let (turn, source) = self.route(&thread_id, turn_id.as_deref(), turns).ok_or(Refusal::NoTurn)?;
        if turn.is_asked(&id) {
            return Ok(());
        }
        let (subject, reason, answers) = match request {
            Request::Questions(asked) => {
                turn.question(id, asked, None, link);
                return Ok(());
            }
            Request::Command(command) => (show_command(&command, &source, turn, link)?, command.reason, decisions()),
            Request::Patch(patch) => (shown_patch(&source.key(&patch.item_id), turn, link)?, patch.reason, decisions()),
            Request::Permissions(Permissions { permissions, reason }) => {
                let grant = |permissions: &Value| json!({"permissions": permissions, "scope": "turn"});
                let answers =
                    Answers { allow: grant(&permissions), deny: grant(&json!({})), cancel: grant(&json!({})) };
                let shown = items::titled(ToolKind::Other, text::more_permissions(), Some(permissions));
                (show_grant(shown, turn, link), reason, answers)
            }
            Request::McpTool(Elicitation { server_name, message, meta }) => {
                let answers = Answers {
                    allow: json!({"action": "accept", "content": {}}),
                    deny: form::unfilled("decline"),
                    cancel: form::unfilled("cancel"),
                };
                let input = json!({"server": server_name, "arguments": meta.and_then(|meta| meta.tool_params)});
                (show_grant(items::titled(ToolKind::Other, message, Some(input)), turn, link), None, answers)
            }
        };
        turn.ask(id, subject, reason, answers, link);
        Ok(())
    }
}

fn decisions() -> Answers {
    let [allow, deny, cancel] = ["accept", "decline", "cancel"].map(|decision| json!({"decision": decision}));
    Answers { allow, deny, cancel }
}

fn show_command(request: &Command, source: &Source, turn: &mut Turn, link: &mut Link) -> Result<Subject, Refusal> {
    if let Some(Network { host, protocol }) = &request.network_approval_context {
        let input = json!({"host": host, "protocol": protocol});
        return Ok(show_grant(items::titled(ToolKind::Web, text::network_access(host), Some(input)), turn, link));
    }
    let key = source.key(&request.item_id);
    let shown = match &request.command {
        Some(line) => items::command(line, request.cwd.as_deref(), &turn.cwd),
        None if request.approval_id.is_none() && turn.items.is_open(&key) => ToolUpdate::default(),
        None => return Err(Refusal::Unreadable),
    };
    let shown = ToolUpdate { input: request.additional_permissions.as_ref().map(Value::to_string), ..shown };
    if request.approval_id.is_some() {
        return Ok(show_grant(shown, turn, link));
    }
    let item = turn.items.open(&key, link).name();
    turn.emit(TurnEvent::Tool(ToolUpdate { item: item.clone(), ..shown }), link);
    Ok(Subject::Call(item))
}

/// The request does not hold the patch, and nobody can approve one whose item never arrived.
fn shown_patch(key: &str, turn: &mut Turn, link: &mut Link) -> Result<Subject, Refusal> {
    if !turn.items.is_open(key) {
        turn.notice(text::unseen_patch(), link);
        return Err(Refusal::Unreadable);
    }
    Ok(Subject::Call(turn.items.open(key, link).name()))
}

fn show_grant(shown: ToolUpdate, turn: &Turn, link: &mut Link) -> Subject {
    let item = fresh_name("grant", link);
    turn.emit(TurnEvent::Tool(ToolUpdate { item: item.clone(), ..shown }), link);
    Subject::Grant(item)
}
