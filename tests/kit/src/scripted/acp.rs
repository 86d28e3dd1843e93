//! The agent's side of ACP, version 1.

use std::sync::atomic::Ordering::SeqCst;

use serde_json::{Value, json};

use super::agent::{Agent, Error, Handled, PADDING};
use super::turn::{End, Turn, Voice};
use super::{Received, Reopening};

const INTERNAL: i64 = -32603;
const REPLAYED_UPDATES: usize = 50;

pub fn handle(agent: &'static Agent, id: &Value, request: &Received) -> Handled {
    let (options, session) = (agent.options(), request.session());
    match request.method.as_str() {
        "initialize" => {
            let sessions = if options.resume { json!({"resume": {}}) } else { json!({}) };
            let capabilities = json!({"loadSession": options.load, "sessionCapabilities": sessions});
            Ok(Some(json!({"protocolVersion": 1, "agentCapabilities": capabilities, "authMethods": [],
                "agentInfo": {"name": "scripted", "version": options.version}})))
        }
        "session/new" => {
            let session = agent.name("session");
            agent.open(&session, Vec::new(), request);
            Ok(Some(json!({"sessionId": session})))
        }
        "session/resume" if options.resume => reopen(agent, id, request, 0, json!({})),
        "session/load" if options.load => reopen(agent, id, request, REPLAYED_UPDATES, Value::Null),
        "session/prompt" if !agent.is_open(session) => Err(not_found(session)),
        "session/prompt" if agent.running(session).is_some() => Err(Error(INTERNAL, "A prompt is running".into())),
        "session/prompt" => {
            Turn::new(agent, &Acp, id, request).start();
            Ok(None)
        }
        "session/cancel" => {
            agent.running(session).inspect(|turn| turn.interrupted.store(true, SeqCst));
            Ok(None)
        }
        method => Err(Error(-32601, format!("Method not found: {method}"))),
    }
}

fn reopen(agent: &Agent, id: &Value, request: &Received, replayed: usize, result: Value) -> Handled {
    let session = request.session();
    let stored = agent.stored(session).ok_or_else(|| not_found(session))?;
    match agent.options().reopening {
        Reopening::Lost => Err(not_found(session)),
        Reopening::Busy => Err(Error(INTERNAL, format!("Session {session} is already in use"))),
        Reopening::Huge(bytes) => {
            agent.send_padded(json!({"id": id, "result": {"_meta": {"history": PADDING}}}), bytes);
            Ok(None)
        }
        Reopening::Works => {
            agent.open(session, stored.prompts, request);
            for (number, kind) in (0..replayed).zip(["user_message_chunk", "agent_message_chunk"].iter().cycle()) {
                agent.send(chunk(session, kind, &format!("replayed {number}")));
            }
            Ok(Some(result))
        }
    }
}

fn not_found(session: &str) -> Error {
    Error(-32002, format!("Resource not found: {session}"))
}

fn update(session: &str, update: Value) -> Value {
    json!({"method": "session/update", "params": {"sessionId": session, "update": update}})
}

pub fn image(turn: &Turn, base64: &str) {
    let content = json!({"type": "image", "mimeType": "image/png", "data": base64});
    turn.agent.send(update(&turn.session, json!({"sessionUpdate": "agent_message_chunk", "content": content})));
}

fn chunk(session: &str, kind: &str, text: &str) -> Value {
    update(session, json!({"sessionUpdate": kind, "content": {"type": "text", "text": text}}))
}

struct Acp;

impl Voice for Acp {
    fn think(&self, turn: &Turn, text: &str) {
        turn.agent.send(chunk(&turn.session, "agent_thought_chunk", text));
    }

    fn say(&self, turn: &Turn, text: &str) {
        turn.agent.send(chunk(&turn.session, "agent_message_chunk", text));
    }

    fn start_command(&self, turn: &Turn, item: &str, command: &str) {
        let call = json!({"sessionUpdate": "tool_call", "toolCallId": item, "title": command, "kind": "execute",
            "status": "in_progress", "rawInput": {"command": command}});
        turn.agent.send(update(&turn.session, call));
    }

    fn command_ended(&self, turn: &Turn, item: &str, _: &str, output: &str, ok: bool) -> Value {
        let call = json!({"sessionUpdate": "tool_call_update", "toolCallId": item,
            "status": if ok { "completed" } else { "failed" },
            "content": [{"type": "content", "content": {"type": "text", "text": output}}]});
        update(&turn.session, call)
    }

    fn ask(&self, turn: &Turn, item: &str, _: &str) -> Result<bool, End> {
        let options = [("yes", "allow_once"), ("always", "allow_always"), ("no", "reject_once")]
            .map(|(id, kind)| json!({"optionId": id, "name": id, "kind": kind}));
        let params = json!({"sessionId": turn.session, "toolCall": {"toolCallId": item}, "options": options});
        // A client owes an answer even after it cancels.
        let response = turn.agent.request("session/request_permission", params).1.recv().unwrap();
        let chosen = response["result"]["outcome"]["optionId"].as_str().ok_or(End::Interrupted)?;
        Ok(chosen != "no")
    }

    fn end(&self, turn: &Turn, end: End) {
        let outcome = match end {
            End::Answer(text) => {
                self.say(turn, &text);
                Ok(json!({"stopReason": "end_turn"}))
            }
            End::Interrupted => Ok(json!({"stopReason": "cancelled"})),
            End::Failed(message) => Err(Error(INTERNAL, message)),
        };
        turn.agent.respond(&turn.request, outcome);
    }
}
