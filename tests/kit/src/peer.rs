//! A child process that speaks one JSON value a line.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};

use serde_json::{Value, json};

use crate::wait::{DEADLINE, show};

/// Talks to an agent, or any such program, directly. Dropping it ends the process.
pub struct Peer {
    child: Child,
    lines: Receiver<String>,
    requests: u64,
    /// Everything received so far.
    pub seen: Vec<Value>,
}

impl Peer {
    pub fn spawn(mut command: Command) -> Peer {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let stdout = BufReader::new(child.stdout.take().unwrap());
        let (sender, lines) = channel();
        std::thread::spawn(move || stdout.lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
        Peer { child, lines, requests: 0, seen: Vec::new() }
    }

    pub fn send(&mut self, message: Value) {
        writeln!(self.child.stdin.as_mut().unwrap(), "{}", message.to_string().as_str()).unwrap();
    }

    /// Sends a JSON-RPC request and gives its id.
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        self.requests += 1;
        let id = json!(format!("peer-{}", self.requests));
        self.send(json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}));
        id
    }

    /// Sends a JSON-RPC request and gives the whole response.
    #[track_caller]
    pub fn call(&mut self, method: &str, params: Value) -> Value {
        let id = self.request(method, params);
        self.until(|message| message["id"] == id)
    }

    /// Reads on to the next message that is wanted.
    #[track_caller]
    pub fn until(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            let line = self.lines.recv_timeout(DEADLINE).expect("the process says no more");
            let message = serde_json::from_str(&line).unwrap_or(Value::String(line));
            self.seen.push(message.clone());
            if wanted(&message) {
                return message;
            }
        }
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        if std::thread::panicking() {
            show("output of the process", self.seen.iter().map(Value::to_string));
        }
        // An agent ends its own children when its input closes.
        drop(self.child.stdin.take());
        while self.lines.recv_timeout(DEADLINE / 12).is_ok() {}
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
