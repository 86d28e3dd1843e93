//! What the model does in one response, whichever API asks.

use serde_json::{Value, json};

use super::Api;
use crate::Gate;

/// One response of the model. After a tool call the agent asks again, and gets the next step.
#[derive(Clone, Debug)]
pub struct Step {
    pub(super) thought: Option<String>,
    pub(super) text: Vec<String>,
    pub(super) action: Action,
    pub(super) before: Option<Gate>,
    pub(super) midway: Option<Gate>,
}

#[derive(Clone, Debug)]
pub(super) enum Action {
    Answer,
    Call(Tool),
    Fail { status: u16, body: Value },
    Cut,
}

#[derive(Clone, Debug)]
pub(super) enum Tool {
    Run { command: String, escalated: bool },
    Write { path: String, text: String },
    Plan(Vec<(String, String)>),
    Named { name: String, arguments: Value },
}

impl Step {
    fn new(action: Action) -> Step {
        Step { thought: None, text: Vec::new(), action, before: None, midway: None }
    }

    /// Ends the turn with this text.
    pub fn answer(text: &str) -> Step {
        Step::new(Action::Answer).saying(text)
    }

    /// Runs a shell command. Codex keeps it in the sandbox; an ACP agent may ask first.
    pub fn run(command: &str) -> Step {
        Step::new(Action::Call(Tool::Run { command: command.into(), escalated: false }))
    }

    /// Runs a shell command for which Codex asks to leave the sandbox. The same as `run` for other agents.
    pub fn run_escalated(command: &str) -> Step {
        Step::new(Action::Call(Tool::Run { command: command.into(), escalated: true }))
    }

    /// Creates a file with the agent's own editing tool. Codex ends the last line with a newline.
    pub fn write_file(path: impl AsRef<std::path::Path>, text: &str) -> Step {
        Step::new(Action::Call(Tool::Write { path: path.as_ref().display().to_string(), text: text.into() }))
    }

    /// Sets the plan: pairs of a step and `pending`, `in_progress` or `completed`.
    pub fn plan(steps: &[(&str, &str)]) -> Step {
        Step::new(Action::Call(Tool::Plan(steps.iter().map(|&(step, status)| (step.into(), status.into())).collect())))
    }

    /// Calls any tool, by the name that this one agent gives it. Codex's may have a namespace: `goals.update_goal`.
    pub fn call(name: &str, arguments: Value) -> Step {
        Step::new(Action::Call(Tool::Named { name: name.into(), arguments }))
    }

    /// Fails with an HTTP status, such as 500 or 401. Some agents then ask again by themselves.
    pub fn fail(status: u16, message: &str) -> Step {
        Step::fail_with(status, json!({"type": "error", "error": {"type": "api_error", "message": message}}))
    }

    /// Fails with an HTTP status and exactly this body.
    pub fn fail_with(status: u16, body: Value) -> Step {
        Step::new(Action::Fail { status, body })
    }

    /// Fails as a spent subscription does, until this time in Unix seconds.
    pub fn usage_limit(resets_at: u64) -> Step {
        let message = "The usage limit has been reached";
        let error = json!({"type": "usage_limit_reached", "message": message, "resets_at": resets_at});
        Step::fail_with(429, json!({"error": error}))
    }

    /// Streams this text and then breaks off.
    pub fn cut(text: &str) -> Step {
        Step::new(Action::Cut).saying(text)
    }

    /// Begins with this reasoning.
    pub fn thinking(self, thought: &str) -> Step {
        Step { thought: Some(thought.into()), ..self }
    }

    /// Adds one delta of text: commentary before a tool call, or more of an answer.
    pub fn saying(mut self, text: &str) -> Step {
        self.text.push(text.into());
        self
    }

    /// Sends nothing until the gate opens.
    pub fn after(self, gate: &Gate) -> Step {
        Step { before: Some(gate.clone()), ..self }
    }

    /// Stops in mid-stream, after the reasoning and the first delta of text, until the gate opens.
    pub fn pausing_at(self, gate: &Gate) -> Step {
        Step { midway: Some(gate.clone()), ..self }
    }
}

impl Tool {
    /// The tool's name and arguments for the agent that speaks this API. A string is a free-form input.
    pub(super) fn spell(&self, api: Api) -> (&str, Value) {
        match (self, api) {
            (Tool::Named { name, arguments }, _) => (name, arguments.clone()),
            (Tool::Run { command, escalated: false }, Api::Responses) => ("exec_command", json!({"cmd": command})),
            (Tool::Run { command, escalated: true }, Api::Responses) => (
                "exec_command",
                json!({"cmd": command, "sandbox_permissions": "require_escalated", "justification": "It needs more access."}),
            ),
            (Tool::Run { command, .. }, Api::Chat) => ("bash", json!({"command": command, "description": "Run it"})),
            (Tool::Run { command, .. }, Api::Messages) => {
                ("Bash", json!({"command": command, "description": "Run it"}))
            }
            (Tool::Write { path, text }, Api::Responses) => {
                let lines: String = text.lines().map(|line| format!("+{line}\n")).collect();
                ("apply_patch", json!(format!("*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch")))
            }
            (Tool::Write { path, text }, Api::Chat) => ("write", json!({"filePath": path, "content": text})),
            (Tool::Write { path, text }, Api::Messages) => ("Write", json!({"file_path": path, "content": text})),
            (Tool::Plan(steps), _) => {
                let (name, key) = match api {
                    Api::Responses => ("update_plan", "plan"),
                    Api::Chat => ("todowrite", "todos"),
                    Api::Messages => ("TodoWrite", "todos"),
                };
                let entry = |(step, status): &(String, String)| match api {
                    Api::Responses => json!({"step": step, "status": status}),
                    Api::Chat => json!({"content": step, "status": status, "priority": "medium"}),
                    Api::Messages => json!({"content": step, "status": status, "activeForm": step}),
                };
                (name, json!({key: steps.iter().map(entry).collect::<Value>()}))
            }
        }
    }
}
