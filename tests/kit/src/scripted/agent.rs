//! The agent's process: its wire, its log and its stored sessions.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::turn::Turn;
use super::{LOG, Options, Received, Wire, acp, app_server};
use crate::tools::write;

/// Stands in a message for the bulk of [`Agent::send_padded`].
pub const PADDING: &str = "<padding>";

pub struct Agent {
    pub folder: PathBuf,
    pub wire: Wire,
    out: Mutex<File>,
    names: AtomicU64,
    /// Who waits for the response to each of our requests, by its id.
    asked: Mutex<Vec<Sender<Value>>>,
    /// The sessions that are open in this process, each with its running turn.
    pub open: Mutex<HashMap<String, Option<Arc<Turn>>>>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Session {
    pub cwd: PathBuf,
    pub prompts: Vec<String>,
}

pub struct Error(pub i64, pub String);

/// A request's result, or nothing if its handler has seen to the response.
pub type Handled = Result<Option<Value>, Error>;

pub fn serve(folder: PathBuf) -> ! {
    let agent: &Agent = Box::leak(Box::new(Agent {
        wire: Options::read(&folder).wire,
        folder,
        out: Mutex::new(File::options().append(true).open("/dev/fd/3").unwrap()),
        names: AtomicU64::new(1),
        asked: Mutex::default(),
        open: Mutex::default(),
    }));
    for line in io::stdin().lines().map_while(Result::ok) {
        agent.receive(serde_json::from_str(&line).unwrap());
    }
    process::exit(0)
}

impl Agent {
    fn receive(&'static self, message: Value) {
        let id = &message["id"];
        let Some(method) = message["method"].as_str() else {
            let waiter = self.asked.lock().unwrap()[id.as_u64().unwrap() as usize].clone();
            return drop(waiter.send(message));
        };
        let request = Received { pid: process::id(), method: method.into(), params: message["params"].clone() };
        append(&self.folder.join(LOG), &serde_json::to_string(&request).unwrap());
        let handled = match self.wire {
            Wire::Acp => acp::handle(self, id, &request),
            Wire::AppServer => app_server::handle(self, id, &request),
        };
        if let Some(outcome) = handled.transpose().filter(|_| !id.is_null()) {
            self.respond(id, outcome);
        }
    }

    fn line(&self, mut message: Value) -> String {
        if self.wire == Wire::Acp {
            message["jsonrpc"] = json!("2.0");
        }
        format!("{message}\n")
    }

    pub fn send(&self, message: Value) {
        self.out.lock().unwrap().write_all(self.line(message).as_bytes()).unwrap();
    }

    /// Sends a message with that many bytes in place of [`PADDING`].
    pub fn send_padded(&self, message: Value, bytes: usize) {
        let line = self.line(message);
        let (head, tail) = line.split_once(PADDING).unwrap();
        let mut whole = head.as_bytes().chain(filler(bytes)).chain(tail.as_bytes());
        io::copy(&mut whole, &mut *self.out.lock().unwrap()).unwrap();
    }

    pub fn respond(&self, id: &Value, outcome: Result<Value, Error>) {
        self.send(match outcome {
            Ok(result) => json!({"id": id, "result": result}),
            Err(Error(code, message)) => json!({"id": id, "error": {"code": code, "message": message}}),
        });
    }

    pub fn notify(&self, method: &str, params: Value) {
        self.send(json!({"method": method, "params": params}));
    }

    /// Gives the request's id, and where its whole response arrives.
    pub fn request(&self, method: &str, params: Value) -> (usize, Receiver<Value>) {
        let (sender, response) = channel();
        let mut asked = self.asked.lock().unwrap();
        let id = asked.len();
        asked.push(sender);
        drop(asked);
        self.send(json!({"id": id, "method": method, "params": params}));
        (id, response)
    }

    pub fn options(&self) -> Options {
        Options::read(&self.folder)
    }

    /// An id that no other process of the agent gives.
    pub fn name(&self, kind: &str) -> String {
        format!("{kind}-{}-{}", process::id(), self.names.fetch_add(1, Ordering::Relaxed))
    }

    pub fn stored(&self, session: &str) -> Option<Session> {
        serde_json::from_slice(&fs::read(self.folder.join("sessions").join(session)).ok()?).ok()
    }

    pub fn store(&self, id: &str, session: &Session) {
        let draft = self.folder.join("sessions").join(self.name("draft"));
        write(&draft, &serde_json::to_string(session).unwrap());
        fs::rename(&draft, draft.with_file_name(id)).unwrap();
    }

    /// Opens a session in the folder that the request names.
    pub fn open(&self, id: &str, prompts: Vec<String>, request: &Received) {
        self.store(id, &Session { cwd: request.params["cwd"].as_str().unwrap().into(), prompts });
        self.open.lock().unwrap().entry(id.into()).or_default();
    }

    pub fn is_open(&self, session: &str) -> bool {
        self.open.lock().unwrap().contains_key(session)
    }

    pub fn running(&self, session: &str) -> Option<Arc<Turn>> {
        self.open.lock().unwrap().get(session).cloned().flatten()
    }
}

pub fn filler(bytes: usize) -> impl Read {
    io::repeat(b'x').take(bytes as u64)
}

/// One write, so that the lines of several processes stay whole.
pub fn append(path: &Path, line: &str) {
    let mut file = File::options().create(true).append(true).open(path).unwrap();
    file.write_all(format!("{line}\n").as_bytes()).unwrap();
}
