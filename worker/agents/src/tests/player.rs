//! Drives a [`Driver`] from a transcript, storing it and reading it back between any two steps.

use agentbot_model::{InboxId, StepId, Transcript, TurnEvent, TurnId};
use serde_json::{Value, json};

use crate::{Driver, Order, Output, Report, RequestId};

/// The case again, with the driver's real output in place of the indented lines.
pub fn play(case: &str) -> String {
    let mut player = Player::default();
    let mut played = String::new();
    for line in case.lines().filter(|line| !line.starts_with(' ')) {
        played += &format!("{line}\n");
        played.extend(player.step(line).iter().map(|shown| format!("    {shown}\n")));
    }
    played
}

#[derive(Default)]
struct Player {
    stored: String,
    turn: u64,
    request: String,
    /// The methods and ids of unanswered calls.
    calls: Vec<(String, Value)>,
    events: Vec<(TurnId, TurnEvent)>,
}

fn word(line: &str) -> (&str, &str) {
    line.split_once(' ').unwrap_or((line, ""))
}

fn parse(json: &str) -> Value {
    serde_json::from_str(json).unwrap_or_else(|error| panic!("{error}: {json}"))
}

impl Player {
    fn step(&mut self, line: &str) -> Vec<String> {
        let mut out = Output::default();
        let driver = match word(line) {
            ("==" | "#", _) => return Vec::new(),
            ("given", name) => return self.given(name),
            ("state", _) => return vec![self.stored.clone()],
            ("answer", _) => return vec![format!("{:?}", self.answer())],
            ("spawn", protocol) => Driver::start(serde_json::from_value(json!(protocol)).unwrap(), &mut out),
            (verb, rest) => {
                let mut driver: Driver = serde_json::from_str(&self.stored).unwrap();
                assert_eq!(serde_json::to_string(&driver).unwrap(), self.stored);
                match verb {
                    "too-long" => driver.receive_too_long(rest.as_bytes(), &mut out),
                    "reply" | "error" | "notify" | "request" | "line" => {
                        driver.receive(self.agent_line(verb, rest).as_bytes(), &mut out);
                    }
                    _ => driver.order(self.order(verb, rest), &mut out),
                }
                driver
            }
        };
        self.stored = serde_json::to_string(&driver).unwrap();
        let mut shown: Vec<_> = out.reports.into_iter().map(|(turn, report)| self.show_report(turn, report)).collect();
        shown.extend(out.findings.iter().map(|(step, finding)| format!("found {step}: {}", json!(finding))));
        shown.extend(out.commands.map(|commands| format!("commands: {}", json!(commands))));
        shown.extend(out.writes.iter().map(|line| self.show_write(line)));
        shown
    }

    fn given(&mut self, name: &str) -> Vec<String> {
        let title = format!("== {name}");
        let lines = include_str!("givens.txt").lines().skip_while(|line| *line != title);
        lines.take_while(|line| !line.is_empty()).for_each(|line| drop(self.step(line)));
        Vec::new()
    }

    fn answer(&self) -> String {
        let events = self.events.iter().filter(|(turn, _)| turn.0 == self.turn);
        Transcript::from_iter(events.map(|(_, event)| event.clone())).answer()
    }

    fn order(&mut self, verb: &str, line: &str) -> Order {
        let (turn, request) = (TurnId(self.turn), RequestId(self.request.clone()));
        let (number, rest) = word(line);
        match verb {
            "start" => {
                self.turn = number.parse().unwrap();
                let mut start = json!({
                    "turn": self.turn, "session": "new", "cwd": "/p",
                    "settings": {"permissionMode": "confirm"}, "input": {"prompt": "hi"},
                    "images": [], "spool": "/s",
                });
                start.as_object_mut().unwrap().extend(parse(rest).as_object().unwrap().clone());
                Order::Start(serde_json::from_value(start).unwrap())
            }
            "steer" => Order::Steer {
                turn,
                prompt: InboxId(number.parse().unwrap()),
                text: rest.to_owned(),
                images: Vec::new(),
            },
            "stop" => Order::Interrupt { turn },
            "probe" => Order::Probe { turn },
            "allow" | "deny" => Order::Answer { request, allow: verb == "allow" },
            "fill" => Order::Reply { request, answers: serde_json::from_str(line).unwrap() },
            "query" => {
                Order::Query { step: StepId(number.parse().unwrap()), query: serde_json::from_str(rest).unwrap() }
            }
            _ => panic!("unknown step {verb}"),
        }
    }

    fn agent_line(&mut self, verb: &str, line: &str) -> String {
        let (first, rest) = word(line);
        match verb {
            "line" => line.to_owned(),
            "notify" => format!(r#"{{"method":"{first}","params":{rest}}}"#),
            "request" => {
                let (method, params) = word(rest);
                format!(r#"{{"id":{first},"method":"{method}","params":{params}}}"#)
            }
            _ => {
                let at = self.calls.iter().position(|(method, _)| method == first);
                let (_, id) = self.calls.remove(at.unwrap_or_else(|| panic!("{first} was not called")));
                format!(r#"{{"id":{id},"{}":{rest}}}"#, if verb == "reply" { "result" } else { "error" })
            }
        }
    }

    fn show_write(&mut self, line: &[u8]) -> String {
        let message: Value = serde_json::from_slice(line.strip_suffix(b"\n").unwrap()).unwrap();
        assert_eq!(message["jsonrpc"], "2.0");
        let Some(method) = message["method"].as_str() else {
            return format!("→ {} {}", message["id"], message.get("result").unwrap_or(&message["error"]));
        };
        self.calls.extend(message.get("id").map(|id| (method.to_owned(), id.clone())));
        // Its parameters change with each release.
        if method == "initialize" { format!("→ {method}") } else { format!("→ {method} {}", message["params"]) }
    }

    fn show_report(&mut self, turn: TurnId, report: Report) -> String {
        if let Report::Asked { request, .. } | Report::Questioned { request, .. } = &report {
            self.request.clone_from(&request.0);
        }
        let Report::Event(event) = report else { return format!("{turn}: {report:?}") };
        let shown = format!("{turn}: {}", serde_json::to_string(&event).unwrap());
        self.events.push((turn, event));
        shown
    }
}
