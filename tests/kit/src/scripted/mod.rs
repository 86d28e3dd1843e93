//! An agent that does what its prompt says, for what real agents cannot be made to do.
//!
//! It answers `echo: PROMPT`, with the directives left out and ` | NOTE` added for each steer,
//! decision and refusal. Directives run in order, as in `build it [[think Hm.]] [[wait go]]`.
//! A FILE is relative to [`Scripted::file`]; commands run in the session's folder.
//!
//! | Directive | Effect |
//! |---|---|
//! | `think TEXT`, `say TEXT` | Reasoning, or commentary |
//! | `answer TEXT`, `answer-file FILE` | Replaces the echo |
//! | `tools COUNT BYTES` | That many finished commands, `step N`, each with that much output |
//! | `run COMMAND` | Runs it with `sh`; an interrupt ends it |
//! | `ask COMMAND` | Asks, and notes `allowed: COMMAND` or `denied: COMMAND`; nothing is run |
//! | `wait FILE` | Waits for [`Scripted::release`] or an interrupt |
//! | `deaf FILE` | Ignores interrupts and adds to FILE, until `FILE.end` exists |
//! | `spawn`, `spawn-detached` | Leaves a process running; the second in a session of its own |
//! | `crash`, `crash-always` | Exits at once: on the first attempt at this prompt, or on each |
//! | `flaky COUNT MESSAGE`, `fail MESSAGE` | Fails the turn: on the first COUNT attempts, or on each |
//! | `request METHOD` | Sends that request, and notes `refused: CODE` or `answered` |
//! | `huge BYTES` | Sends a command's output as one line of that size |
//! | `flood BYTES` | Writes that much to standard error |
//! | `no-end` | App-server: omits `turn/completed` |
//! | `item JSON` | App-server: starts and completes that item |
//! | `image BASE64` | ACP: says that PNG |
//! | `child` | App-server: runs a whole turn of a child thread |
//! | `no-steer` | App-server: refuses steers from here on |
//!
//! The process is the test binary itself, so it is never stale: that binary needs a test named
//! `scripted_agent` at its root which calls [`serve`].

mod acp;
mod act;
mod agent;
mod app_server;
mod turn;

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tempfile::TempDir;

use crate::Setup;
use crate::tools::{Launch, write};
use crate::wait::show;

const FOLDER_VARIABLE: &str = "SCRIPTED_AGENT_FOLDER";
const OPTIONS: &str = "options.json";
const LOG: &str = "received.jsonl";
const SPAWNED: &str = "spawned";

/// Becomes the agent, if this process was started as one.
pub fn serve() {
    if let Some(folder) = std::env::var_os(FOLDER_VARIABLE) {
        agent::serve(folder.into());
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Wire {
    Acp,
    AppServer,
}

/// What no prompt decides. The agent reads these anew for each request.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Options {
    wire: Wire,
    /// ACP: whether `session/load` is offered.
    pub load: bool,
    /// ACP: whether `session/resume` is offered.
    pub resume: bool,
    /// The version of Codex that it claims to be.
    pub version: String,
    pub reopening: Reopening,
}

/// What becomes of a resume or load.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reopening {
    Works,
    Lost,
    /// Another client is the writer. A fork still works.
    Busy,
    /// The reply is one line of this many bytes.
    Huge(usize),
}

/// A request or notification that the agent got.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Received {
    pub pid: u32,
    pub method: String,
    pub params: Value,
}

impl Received {
    /// The session or thread that it names.
    pub fn session(&self) -> &str {
        self.params["sessionId"].as_str().or(self.params["threadId"].as_str()).unwrap_or_default()
    }

    /// The text of a prompt or steer, directives included.
    pub fn text(&self) -> String {
        let parts = self.params["prompt"].as_array().or(self.params["input"].as_array());
        parts.into_iter().flatten().filter_map(|part| part["text"].as_str()).collect()
    }
}

/// The test's side of the agent: its folder, which all of its processes share.
pub struct Scripted {
    folder: TempDir,
}

impl Scripted {
    pub fn acp() -> Scripted {
        Scripted::new(Wire::Acp)
    }

    pub fn app_server() -> Scripted {
        Scripted::new(Wire::AppServer)
    }

    pub fn new(wire: Wire) -> Scripted {
        let agent = Scripted { folder: TempDir::new().unwrap() };
        agent.save(&Options { wire, load: true, resume: true, version: "0.177.4".into(), reopening: Reopening::Works });
        let (folder, exe) = (agent.folder.path().display(), std::env::current_exe().unwrap());
        // The test harness prints to standard output, so the protocol gets a descriptor of its own.
        let run = format!("exec '{}' --exact scripted_agent --nocapture 3>&1 >/dev/null", exe.display());
        write(&agent.file("agent.sh"), &format!("export {FOLDER_VARIABLE}='{folder}'\n{run}\n"));
        agent
    }

    pub fn launch(&self) -> Launch {
        Launch { program: "/bin/sh".into(), args: vec![self.file("agent.sh").display().to_string()], env: Vec::new() }
    }

    /// Its `kind` in `config.yaml`.
    pub fn kind(&self) -> &'static str {
        match Options::read(self.folder.path()).wire {
            Wire::Acp => "acp",
            Wire::AppServer => "app-server",
        }
    }

    pub fn set(&self, change: impl FnOnce(&mut Options)) {
        let mut options = Options::read(self.folder.path());
        change(&mut options);
        self.save(&options);
    }

    fn save(&self, options: &Options) {
        write(&self.file("options.new"), &serde_json::to_string(options).unwrap());
        fs::rename(self.file("options.new"), self.file(OPTIONS)).unwrap();
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Lets `[[wait NAME]]` go on, now and later.
    pub fn release(&self, name: &str) {
        write(&self.file(name), "");
    }

    /// Whether a turn has come to `[[wait NAME]]`.
    pub fn reached(&self, name: &str) -> bool {
        self.file(&format!("{name}.reached")).exists()
    }

    /// All that any of its processes got, in order.
    pub fn received(&self) -> Vec<Received> {
        whole_lines(&self.file(LOG)).iter().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    pub fn requests(&self, method: &str) -> Vec<Received> {
        self.received().into_iter().filter(|received| received.method == method).collect()
    }

    /// The requests that start a turn.
    pub fn turns(&self) -> Vec<Received> {
        let starts = |received: &Received| matches!(received.method.as_str(), "session/prompt" | "turn/start");
        self.received().into_iter().filter(starts).collect()
    }

    /// The text of each of [`Scripted::turns`], without directives.
    pub fn prompts(&self) -> Vec<String> {
        self.turns().iter().map(|turn| act::parse(&turn.text()).0).collect()
    }

    /// Each process that it has had, oldest first.
    pub fn pids(&self) -> Vec<u32> {
        self.requests("initialize").iter().map(|received| received.pid).collect()
    }

    /// The processes of `spawn` and `spawn-detached`. Each ends by itself once this is dropped.
    pub fn spawned(&self) -> Vec<u32> {
        whole_lines(&self.file(SPAWNED)).iter().map(|line| line.parse().unwrap()).collect()
    }
}

impl Setup {
    /// Adds the scripted agent under this name.
    pub fn scripted(self, name: &str, agent: &Scripted) -> Setup {
        self.agent(name, agent.launch()).yaml(&format!("agents: {{{name}: {{kind: {}}}}}", agent.kind()))
    }
}

impl Drop for Scripted {
    fn drop(&mut self) {
        if std::thread::panicking() {
            show("received by the scripted agent", whole_lines(&self.file(LOG)));
        }
    }
}

impl Options {
    fn read(folder: &Path) -> Options {
        serde_json::from_slice(&fs::read(folder.join(OPTIONS)).unwrap()).unwrap()
    }
}

/// Leaves out a line that is still being written.
fn whole_lines(path: &Path) -> Vec<String> {
    let bytes = fs::read(path).unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    text.split_inclusive('\n').filter_map(|line| line.strip_suffix('\n')).map(str::to_owned).collect()
}
