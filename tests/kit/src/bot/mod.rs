//! The real binary in a scratch home.

mod disk;
mod process;
mod run;
mod setup;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

pub use process::{Process, is_alive};
pub use run::Run;
pub use rustix::process::Signal;
use serde_json::Value;
pub use setup::Setup;

use crate::server::array;
use crate::tools::write;
use crate::wait::{DEADLINE, show};
use crate::{wait_for, wait_until};

/// One installation, made by a [`Setup`]. Dropping it stops its server and ends whatever it has left running.
pub struct Bot {
    exe: PathBuf,
    env: Vec<(String, String)>,
    home: PathBuf,
    _scratch: tempfile::TempDir,
}

/// Commands.
impl Bot {
    /// `agentbot ARGS…` in [`Bot::project`], with only `PATH`, `HOME`, `TMPDIR`, `AGENT_BOT_HOME` and [`Setup::env`].
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(&self.exe);
        command.args(args).env_clear().envs(self.env.clone()).current_dir(self.project());
        command
    }

    #[track_caller]
    pub fn run(&self, args: &[&str]) -> Run {
        self.pipe(args, "")
    }

    #[track_caller]
    pub fn pipe(&self, args: &[&str], stdin: impl AsRef<[u8]>) -> Run {
        Run::of(&mut self.command(args), stdin)
    }

    /// The result of a command that must succeed, run with `--json`.
    #[track_caller]
    pub fn json(&self, args: &[&str]) -> Value {
        self.run(&[&["--json"], args].concat()).ok().json()
    }

    /// `server start`, which must succeed.
    #[track_caller]
    pub fn start(&self) {
        self.run(&["server", "start"]).ok();
    }

    /// `server stop`, which must succeed.
    #[track_caller]
    pub fn stop(&self) {
        self.run(&["server", "stop"]).ok();
    }

    /// `server status --json`, also when the server is down.
    #[track_caller]
    pub fn status(&self) -> Value {
        self.run(&["--json", "server", "status"]).json()
    }

    /// Waits until a message would be heard and acted on, and gives the status.
    #[track_caller]
    pub fn wait_ready(&self) -> Value {
        wait_for("the server to be ready", || Some(self.status()).filter(|status| status["ready"] == true))
    }
}

/// Processes.
impl Bot {
    #[track_caller]
    pub fn supervisor_pid(&self) -> u32 {
        pid(&self.status()["pid"]).expect("no server runs")
    }

    /// Waits until there is a worker.
    #[track_caller]
    pub fn worker_pid(&self) -> u32 {
        wait_for("a worker", || pid(&self.status()["workerPid"]))
    }

    /// Waits until this agent has a process.
    #[track_caller]
    pub fn agent_pid(&self, name: &str) -> u32 {
        wait_for(&format!("a process of {name}"), || {
            array(&self.status()["agents"]).iter().filter(|agent| agent["name"] == name).find_map(|it| pid(&it["pid"]))
        })
    }

    /// Every live process that has this bot's `HOME`: the server, keepers, agents, their commands and CLI calls.
    pub fn processes(&self) -> Vec<Process> {
        process::with_home(&self.home)
    }

    /// Signals one of [`Bot::processes`]. Any other pid is left alone.
    pub fn signal(&self, pid: u32, signal: Signal) {
        if process::has_home(pid, &self.home) {
            process::signal(pid, signal);
        }
    }

    /// Sends SIGKILL, and waits until the process is gone.
    #[track_caller]
    pub fn kill(&self, pid: u32) {
        self.signal(pid, Signal::KILL);
        wait_until(&format!("process {pid} to end"), || !process::is_alive(pid));
    }

    /// Kills the worker, waits until the next is ready, and gives that one's pid.
    #[track_caller]
    pub fn kill_worker(&self) -> u32 {
        let old = self.worker_pid();
        self.kill(old);
        self.wait_worker_after(old)
    }

    /// Waits until another worker than `old` is ready, and gives its pid.
    #[track_caller]
    pub fn wait_worker_after(&self, old: u32) -> u32 {
        wait_for("the next worker", || pid(&self.wait_ready()["workerPid"]).filter(|&new| new != old))
    }

    /// Ends every process at once, as a power cut does.
    pub fn kill_all(&self) {
        let start = Instant::now();
        while start.elapsed() < DEADLINE {
            let left = self.processes();
            if left.is_empty() {
                return;
            }
            // All are frozen first, so that none sees another die.
            for signal in [Signal::STOP, Signal::KILL] {
                left.iter().for_each(|each| self.signal(each.pid, signal));
            }
            while left.iter().any(|each| process::is_alive(each.pid)) && start.elapsed() < DEADLINE {
                std::thread::sleep(Duration::from_millis(2));
            }
        }
    }
}

/// Files.
impl Bot {
    /// The scratch `HOME`.
    pub fn home(&self) -> &Path {
        &self.home
    }

    /// `~/project`, which starts empty.
    pub fn project(&self) -> PathBuf {
        self.home.join("project")
    }

    /// `~/.agent-bot`.
    pub fn profile(&self) -> PathBuf {
        self.home.join(".agent-bot")
    }

    pub fn config_file(&self) -> PathBuf {
        self.profile().join("config.yaml")
    }

    pub fn data(&self) -> PathBuf {
        self.profile().join("data")
    }

    /// Merges YAML into `config.yaml`, as [`Setup::yaml`] does. The next worker reads it.
    #[track_caller]
    pub fn configure(&self, yaml: &str) {
        let mut config = serde_yaml::from_str(&fs::read_to_string(self.config_file()).unwrap()).unwrap();
        setup::merge(&mut config, serde_yaml::from_str(yaml).unwrap());
        write(&self.config_file(), &serde_yaml::to_string(&config).unwrap());
    }

    /// All that is in `logs/`, oldest first.
    pub fn logs(&self) -> String {
        let entries = fs::read_dir(self.profile().join("logs")).into_iter().flatten().flatten();
        let mut files: Vec<_> = entries.map(|entry| entry.path()).collect();
        files.sort();
        String::from_utf8_lossy(&files.iter().flat_map(fs::read).flatten().collect::<Vec<_>>()).into_owned()
    }

    /// The database, which must exist, for reading and writing.
    #[track_caller]
    pub fn database(&self) -> rusqlite::Connection {
        let flags = rusqlite::OpenFlags::SQLITE_OPEN_READ_WRITE;
        rusqlite::Connection::open_with_flags(self.data().join("agentbot.db"), flags).unwrap()
    }
}

/// The faults of a debug build.
impl Bot {
    /// The worker kills itself, once, when it next passes this point: `spawned`, `written`, `sent`, or the name of
    /// a transaction (`Db::run`).
    pub fn crash_at(&self, point: &str) {
        fs::write(self.faults().join(point), "").unwrap();
    }

    /// As [`Bot::crash_at`], for this many workers in a row.
    pub fn crash_repeatedly_at(&self, point: &str, times: u32) {
        write(&self.faults().join("arming"), &times.to_string());
        fs::rename(self.faults().join("arming"), self.faults().join(point)).unwrap();
    }

    /// Whether the point given to [`Bot::crash_at`] has been reached.
    pub fn has_crashed_at(&self, point: &str) -> bool {
        !self.faults().join(point).exists()
    }

    /// Workers that start from now on have a clock that is this many seconds ahead.
    pub fn set_clock(&self, seconds: i64) {
        fs::write(self.faults().join("clock"), seconds.to_string()).unwrap();
    }

    fn faults(&self) -> PathBuf {
        self.data().join("faults")
    }
}

impl Drop for Bot {
    fn drop(&mut self) {
        let running = self.processes();
        if std::thread::panicking() {
            show("log of the bot", self.logs().lines().map(String::from));
            let crash = fs::read_to_string(self.data().join("last-crash.json")).unwrap_or_default();
            show("last crash of the bot", crash.lines().map(String::from));
            show("processes of the bot", running.iter().map(|each| format!("{} {}", each.pid, each.args.join(" "))));
        } else if !running.is_empty() && self.exe.exists() && self.project().exists() {
            running.iter().for_each(|each| self.signal(each.pid, Signal::CONT));
            Run::within(DEADLINE / 6, &mut self.command(&["server", "stop"]), Vec::new());
        }
        self.kill_all();
    }
}

fn pid(value: &Value) -> Option<u32> {
    value.as_u64()?.try_into().ok()
}
