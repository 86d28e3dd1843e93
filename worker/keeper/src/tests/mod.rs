//! Real keepers with real children. The test binary runs itself as the keeper.

mod chaos;
mod ending;
mod plumbing;
mod starting;
mod streams;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, process};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;
use tokio::time::{sleep, timeout};

use crate::client::start::start;
use crate::folder::{Folder, Stage};
use crate::process::Identity;
use crate::tree::Tree;
use crate::*;

const LIMIT: Duration = Duration::from_secs(60);
const ROLE_PATH: &str = "ROLE_PATH";

/// Runs one test function, which has a part to play only when it is given a path.
fn role(name: &str, path: &Path) -> Command {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", name, "--test-threads=1"]).env_clear().env(ROLE_PATH, path);
    command
}

#[test]
fn keeper_role() {
    if let Some(folder) = env::var_os(ROLE_PATH) {
        serve(vec![folder]);
        process::exit(0);
    }
}

/// The paths of one keeper. The child runs in `root`.
struct Site {
    root: PathBuf,
    folder: PathBuf,
}

impl Site {
    fn at(root: &Path) -> Site {
        Site { root: root.to_owned(), folder: root.join("keeper") }
    }

    fn spec(&self, script: &str) -> Spec {
        Spec {
            program: "/bin/sh".into(),
            args: vec!["-c".into(), script.into()],
            cwd: self.root.clone(),
            env: vec![("PATH".into(), "/usr/bin:/bin".into())],
            wiring: Wiring::Pipes,
            socket: self.root.join("socket"),
            supervisor_lock: self.root.join("supervisor"),
        }
    }

    async fn start(&self, spec: Spec, patience: Duration) -> std::io::Result<()> {
        start(role("tests::keeper_role", &self.folder), &Folder::at(&self.folder), &spec.plan(patience)).await
    }

    async fn run(&self, script: &str) -> Client {
        self.start(self.spec(script), LIMIT).await.unwrap();
        self.attach(0).await
    }

    /// With a keeper that looks around every 50 ms.
    async fn run_impatiently(&self, script: &str) -> Client {
        self.start(self.spec(script), Duration::from_millis(200)).await.unwrap();
        self.attach(0).await
    }

    async fn attach(&self, offset: u64) -> Client {
        match attach(&self.folder, offset).await.unwrap() {
            Attached::Kept { hello, reader, writer } => Client { hello, reader, writer, offset },
            Attached::NeverStarted => panic!("never started"),
        }
    }

    fn stage(&self) -> Stage {
        Folder::at(&self.folder).stage().unwrap()
    }

    async fn gone(&self) {
        until("the keeper is gone", || self.stage() == Stage::Gone).await;
    }

    fn text(&self, name: &str) -> String {
        fs::read_to_string(self.root.join(name)).unwrap_or_default()
    }
}

/// A site with a supervisor, which leaves no process behind even when its test fails.
struct Rig {
    site: Site,
    supervisor: Option<File>,
    _root: TempDir,
}

impl Rig {
    fn new() -> Rig {
        let root = tempfile::tempdir().unwrap();
        let supervisor = lock::try_take(&root.path().join("supervisor")).unwrap();
        Rig { site: Site::at(root.path()), supervisor, _root: root }
    }
}

impl std::ops::Deref for Rig {
    type Target = Site;

    fn deref(&self) -> &Site {
        &self.site
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        if let Ok(Some(record)) = Folder::at(&self.folder).record() {
            let _ = Tree::new(record.root, None).end();
        }
    }
}

struct Client {
    hello: Hello,
    reader: Reader,
    writer: Writer,
    offset: u64,
}

impl Client {
    async fn next(&mut self) -> Output {
        let output = timeout(LIMIT, self.reader.next()).await.unwrap().unwrap();
        if let Output::Lines { offset, .. } = output {
            self.offset = offset;
        }
        output
    }

    /// At least `count` lines, which are not confirmed.
    async fn lines(&mut self, count: usize) -> Vec<Line> {
        let mut all = Vec::new();
        while all.len() < count {
            match self.next().await {
                Output::Lines { lines, .. } => all.extend(lines),
                Output::Written(_) => {}
                Output::Exit(exit) => panic!("{exit:?} after {all:?}"),
            }
        }
        all
    }

    /// The processes whose pids the child prints next.
    async fn processes(&mut self, count: usize) -> Vec<Identity> {
        let identify = |line| Identity::of(text(line).parse().unwrap()).unwrap();
        self.lines(count).await.into_iter().map(identify).collect()
    }

    async fn finish(&mut self) -> (Vec<Line>, Exit) {
        let mut all = Vec::new();
        loop {
            match self.next().await {
                Output::Lines { lines, offset } => {
                    all.extend(lines);
                    self.writer.confirm(offset);
                }
                Output::Written(_) => {}
                Output::Exit(exit) => return (all, exit),
            }
        }
    }

    async fn outcome(&mut self) -> (Vec<Line>, ExitStatus) {
        let (lines, exit) = self.finish().await;
        (lines, exit.status)
    }

    fn keeper(&self) -> Identity {
        Identity::of(self.hello.keeper_pid.unwrap()).unwrap()
    }
}

fn whole(lines: &[&str]) -> Vec<Line> {
    lines.iter().map(|line| Line::Whole(line.as_bytes().to_vec())).collect()
}

fn text(line: Line) -> String {
    let Line::Whole(bytes) = line else { panic!("too long") };
    String::from_utf8(bytes).unwrap()
}

fn living(processes: &[Identity]) -> Vec<Identity> {
    processes.iter().copied().filter(|&process| Identity::of(process.pid) == Some(process)).collect()
}

fn pid(process: Identity) -> Pid {
    Pid::from_raw(process.pid.try_into().unwrap()).unwrap()
}

fn signal(process: Identity, signal: Signal) {
    kill_process(pid(process), signal).unwrap();
}

async fn until(what: &str, mut condition: impl FnMut() -> bool) {
    let began = Instant::now();
    while !condition() {
        assert!(began.elapsed() < LIMIT, "timed out waiting until {what}");
        sleep(Duration::from_millis(2)).await;
    }
}

/// Waits until the heartbeat has been renewed `count` times.
async fn ticks(site: &Site, count: usize) {
    let beat = || fs::metadata(site.folder.join("started")).unwrap().modified().unwrap();
    for _ in 0..count {
        let last = beat();
        until("the keeper's next tick", || beat() != last).await;
    }
}
