//! The agent's side of Codex's app-server protocol.

use std::sync::atomic::Ordering::SeqCst;

use serde_json::{Value, json};

use super::agent::{Agent, Error, Handled, PADDING};
use super::turn::{End, Turn, Voice};
use super::{Received, Reopening, act};

pub fn handle(agent: &'static Agent, id: &Value, request: &Received) -> Handled {
    let (params, thread) = (&request.params, request.session());
    let result = match request.method.as_str() {
        "initialize" => {
            let client = params["clientInfo"]["name"].as_str().unwrap();
            json!({"userAgent": format!("{client}/{} (scripted)", agent.options().version),
                "codexHome": agent.folder.join(".codex"), "platformFamily": "unix", "platformOs": "linux"})
        }
        "config/read" => json!({"config": {}, "origins": {}}),
        "thread/start" => open(agent, &agent.name("thread"), Vec::new(), request),
        "thread/fork" => open(agent, &agent.name("thread"), history(agent, thread)?, request),
        "thread/resume" => return resume(agent, id, request),
        "thread/read" => json!({"thread": describe(agent, thread)}),
        "thread/backgroundTerminals/list" => json!({"data": [], "nextCursor": null}),
        "thread/backgroundTerminals/clean" => json!({}),
        "turn/start" => return start(agent, id, request),
        "turn/steer" => steer(agent, request)?,
        "turn/interrupt" => {
            let turn = agent.running(thread).filter(|turn| params["turnId"] == turn.id);
            turn.ok_or_else(|| invalid("no active turn to interrupt"))?.interrupted.store(true, SeqCst);
            json!({})
        }
        method => return Err(invalid(format!("Invalid request: unknown variant `{method}`, expected one of ..."))),
    };
    Ok(Some(result))
}

fn invalid(message: impl Into<String>) -> Error {
    Error(-32600, message.into())
}

fn lost(thread: &str) -> Error {
    invalid(format!("no rollout found for thread id {thread}"))
}

/// A thread is not stored until its first message.
fn history(agent: &Agent, thread: &str) -> Result<Vec<String>, Error> {
    agent.stored(thread).map(|stored| stored.prompts).filter(|prompts| !prompts.is_empty()).ok_or_else(|| lost(thread))
}

fn describe(agent: &Agent, thread: &str) -> Value {
    let status = match agent.open.lock().unwrap().get(thread) {
        Some(Some(_)) => "active",
        Some(None) => "idle",
        None => "notLoaded",
    };
    json!({"id": thread, "status": {"type": status}})
}

fn open(agent: &Agent, thread: &str, prompts: Vec<String>, request: &Received) -> Value {
    agent.open(thread, prompts, request);
    let given = |name: &str| request.params[name].as_str().unwrap_or("scripted");
    json!({"thread": describe(agent, thread), "model": given("model"), "modelProvider": given("modelProvider")})
}

fn resume(agent: &Agent, id: &Value, request: &Received) -> Handled {
    let thread = request.session();
    let prompts = history(agent, thread)?;
    match agent.options().reopening {
        Reopening::Works => Ok(Some(open(agent, thread, prompts, request))),
        Reopening::Lost => Err(lost(thread)),
        Reopening::Busy => Err(invalid(format!("thread {thread} already has an active writer"))),
        Reopening::Huge(bytes) => {
            agent.send_padded(json!({"id": id, "result": {"thread": {"id": thread, "preview": PADDING}}}), bytes);
            Ok(None)
        }
    }
}

fn start(agent: &'static Agent, id: &Value, request: &Received) -> Handled {
    let thread = request.session();
    if !agent.is_open(thread) {
        return Err(invalid(format!("thread not found: {thread}")));
    }
    if let Some(turn) = agent.running(thread) {
        take_steer(&turn, request);
        return Ok(Some(json!({"turn": {"id": turn.id, "status": "inProgress"}})));
    }
    let turn = Turn::new(agent, &AppServer, id, request);
    let running = json!({"id": turn.id, "status": "inProgress", "items": []});
    agent.respond(id, Ok(json!({"turn": running})));
    agent.notify("turn/started", json!({"threadId": thread, "turn": running}));
    if !request.text().is_empty() {
        user_message(&turn, request);
    }
    turn.start();
    Ok(None)
}

fn steer(agent: &Agent, request: &Received) -> Result<Value, Error> {
    let open = agent.open.lock().unwrap();
    let turn = open.get(request.session()).and_then(Option::as_ref).filter(|turn| turn.steerable.load(SeqCst));
    let turn = turn.ok_or_else(|| invalid("no active turn to steer"))?;
    let expected = &request.params["expectedTurnId"];
    if *expected != turn.id {
        return Err(invalid(format!("expected active turn id {expected} but found {}", turn.id)));
    }
    take_steer(turn, request);
    Ok(json!({"turnId": turn.id}))
}

fn take_steer(turn: &Turn, request: &Received) {
    turn.note(format!("steered: {}", act::parse(&request.text()).0));
    user_message(turn, request);
}

fn user_message(turn: &Turn, request: &Received) {
    let item = json!({"type": "userMessage", "id": turn.agent.name("user"),
        "clientId": request.params["clientUserMessageId"], "content": request.params["input"]});
    for method in ["item/started", "item/completed"] {
        turn.agent.send(Place::of(turn).message(method, json!({"item": item})));
    }
}

pub fn whole_item(turn: &Turn, mut item: Value) {
    item["id"] = json!(turn.agent.name("item"));
    for method in ["item/started", "item/completed"] {
        turn.agent.send(Place::of(turn).message(method, json!({"item": item})));
    }
}

pub fn child_turn(parent: &Turn) {
    let agent = parent.agent;
    let (thread, turn) = (agent.name("thread"), agent.name("turn"));
    let place = Place { agent, thread: &thread, turn: &turn };
    agent.notify("thread/started", json!({"thread": {"id": thread, "parentThreadId": parent.session}}));
    agent.notify("turn/started", json!({"threadId": thread, "turn": {"id": turn, "status": "inProgress"}}));
    place.say("the child's answer", "final_answer");
    place.complete("completed", Value::Null);
}

/// A turn of a thread, which every notification names.
struct Place<'a> {
    agent: &'a Agent,
    thread: &'a str,
    turn: &'a str,
}

impl Place<'_> {
    fn of(turn: &Turn) -> Place<'_> {
        Place { agent: turn.agent, thread: &turn.session, turn: &turn.id }
    }

    fn params(&self, mut params: Value) -> Value {
        params["threadId"] = json!(self.thread);
        params["turnId"] = json!(self.turn);
        params
    }

    fn message(&self, method: &str, params: Value) -> Value {
        json!({"method": method, "params": self.params(params)})
    }

    /// An item whose text comes as one delta.
    fn stream(&self, delta_method: &str, text: &str, item: impl Fn(&str, &str) -> Value) {
        let id = self.agent.name("item");
        self.agent.send(self.message("item/started", json!({"item": item(&id, "")})));
        self.agent.send(self.message(delta_method, json!({"itemId": id, "delta": text})));
        self.agent.send(self.message("item/completed", json!({"item": item(&id, text)})));
    }

    fn say(&self, text: &str, phase: &str) {
        let item = |id: &str, text: &str| json!({"type": "agentMessage", "id": id, "text": text, "phase": phase});
        self.stream("item/agentMessage/delta", text, item);
    }

    fn complete(&self, status: &str, error: Value) {
        let turn = json!({"id": self.turn, "status": status, "error": error, "items": []});
        self.agent.notify("turn/completed", json!({"threadId": self.thread, "turn": turn}));
    }
}

fn command_item(turn: &Turn, item: &str, command: &str, status: &str) -> Value {
    json!({"type": "commandExecution", "id": item, "command": command, "cwd": turn.cwd, "status": status})
}

struct AppServer;

impl Voice for AppServer {
    fn think(&self, turn: &Turn, text: &str) {
        let item = |id: &str, text: &str| json!({"type": "reasoning", "id": id, "summary": [text], "content": []});
        Place::of(turn).stream("item/reasoning/summaryTextDelta", text, item);
    }

    fn say(&self, turn: &Turn, text: &str) {
        Place::of(turn).say(text, "commentary");
    }

    fn start_command(&self, turn: &Turn, item: &str, command: &str) {
        let item = command_item(turn, item, command, "inProgress");
        turn.agent.send(Place::of(turn).message("item/started", json!({"item": item})));
    }

    fn command_ended(&self, turn: &Turn, item: &str, command: &str, output: &str, ok: bool) -> Value {
        let mut item = command_item(turn, item, command, if ok { "completed" } else { "failed" });
        item["exitCode"] = json!(u8::from(!ok));
        item["aggregatedOutput"] = json!(output);
        Place::of(turn).message("item/completed", json!({"item": item}))
    }

    fn ask(&self, turn: &Turn, item: &str, command: &str) -> Result<bool, End> {
        let params = Place::of(turn).params(json!({"itemId": item, "command": command, "cwd": turn.cwd}));
        let (id, response) = turn.agent.request("item/commandExecution/requestApproval", params);
        let response = turn.wait(|| response.try_recv().ok());
        turn.agent.notify("serverRequest/resolved", json!({"threadId": turn.session, "requestId": id}));
        match response?["result"]["decision"].as_str() {
            Some("cancel") => Err(End::Interrupted),
            decision => Ok(matches!(decision, Some("accept" | "acceptForSession"))),
        }
    }

    fn end(&self, turn: &Turn, end: End) {
        let place = Place::of(turn);
        let (status, error) = match end {
            End::Answer(text) => {
                place.say(&text, "final_answer");
                ("completed", Value::Null)
            }
            End::Interrupted => ("interrupted", Value::Null),
            End::Failed(message) => {
                let error = json!({"message": message, "codexErrorInfo": "other", "additionalDetails": null});
                turn.agent.send(place.message("error", json!({"willRetry": false, "error": error})));
                ("failed", error)
            }
        };
        if turn.tells_end.load(SeqCst) {
            place.complete(status, error);
        }
    }
}
