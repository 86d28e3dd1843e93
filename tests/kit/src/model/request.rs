//! What an agent asked of the model, whichever API it used.

use axum::http::HeaderMap;
use serde_json::Value;

use crate::server::{array, string};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    /// OpenAI Responses, which Codex speaks.
    Responses,
    /// OpenAI Chat Completions, which opencode speaks.
    Chat,
    /// Anthropic Messages, which Claude speaks.
    Messages,
}

/// One call of the model. Each carries its conversation's whole history.
#[derive(Clone, Debug)]
pub struct Request {
    pub api: Api,
    /// The agent's own key for the conversation.
    pub conversation: String,
    /// The user's messages, oldest first, without those that the agent adds by itself.
    pub prompts: Vec<String>,
    /// The results of tool calls, oldest first.
    pub tool_results: Vec<String>,
    pub body: Value,
    /// How many of the prompts come before the model's last output.
    pub(super) answered: usize,
}

/// How the notes start that agents write in the user's name.
const NOTES: [&str; 7] = [
    "<environment_context>",
    "<turn_aborted>",
    "<recommended_plugins>",
    "# AGENTS.md instructions",
    "<system-reminder>",
    "<total_tokens>",
    "[Request interrupted by user",
];

impl Request {
    pub(super) fn parse(api: Api, headers: &HeaderMap, body: Value) -> Request {
        let header = |name| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
        let (conversation, history) = match api {
            Api::Responses => (string(&body["prompt_cache_key"]), &body["input"]),
            Api::Chat => (header("x-session-affinity"), &body["messages"]),
            Api::Messages => (header("x-claude-code-session-id"), &body["messages"]),
        };
        let (mut prompts, mut tool_results, mut answered) = (Vec::new(), Vec::new(), 0);
        for item in array(history) {
            match (string(&item["role"]), string(&item["type"])) {
                ("user", _) => {
                    let results = array(&item["content"]).iter().filter(|block| block["type"] == "tool_result");
                    tool_results.extend(results.map(|block| texts(&block["content"]).concat()));
                    let typed = |text: &&str| !NOTES.iter().any(|note| text.trim_start().starts_with(note));
                    prompts.extend(texts(&item["content"]).into_iter().filter(typed).map(String::from));
                }
                ("tool", _) => tool_results.push(texts(&item["content"]).concat()),
                (_, "function_call_output" | "custom_tool_call_output") => {
                    tool_results.push(texts(&item["output"]).concat());
                }
                ("assistant", _) | (_, "function_call" | "custom_tool_call") => answered = prompts.len(),
                _ => {}
            }
        }
        Request { api, conversation: conversation.into(), prompts, tool_results, answered, body }
    }

    /// Agents ask for titles and summaries on the side, and offer no tools for those.
    pub(super) fn is_side_call(&self) -> bool {
        array(&self.body["tools"]).is_empty()
    }
}

fn texts(content: &Value) -> Vec<&str> {
    match content {
        Value::String(text) => vec![text],
        blocks => array(blocks).iter().filter_map(|block| block["text"].as_str()).collect(),
    }
}
