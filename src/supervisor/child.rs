//! One worker process, as its supervisor sees it.

use std::io;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use agentbot_model::text::cli as text;
use agentbot_model::{Failure, Secrets};
use agentbot_profile::Profile;
use tokio::io::AsyncReadExt;
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::task::JoinHandle;
use tokio::time::{Instant, timeout};

use super::crash::Crash;
use super::os;
use super::protocol::{FromWorker, Start, ToWorker};
use super::streak::Manner;
use crate::context::usable_config;
use crate::lines::{self, JsonLines};

/// How many heartbeats' time a worker may take to become ready, or go without one: a minute and a half.
const SILENT_TICKS: u32 = 18;
/// How long a worker may take to tell the chats that their turns are stopped.
const STOP_GRACE: Duration = Duration::from_secs(5);
const EXIT_GRACE: Duration = Duration::from_millis(200);
const STDERR_KEPT: usize = 16 * 1024;

pub struct Worker {
    child: Child,
    pid: Option<u32>,
    exe: PathBuf,
    orders: ChildStdin,
    reports: JsonLines<ChildStdout>,
    stderr: JoinHandle<Vec<u8>>,
    secrets: Secrets,
    ready_since: Option<Instant>,
    silent_ticks: u32,
    last_words: Option<Failure>,
}

pub enum Event {
    Ready,
    Restart,
    Exited,
}

pub struct Death {
    pub manner: Manner,
    /// What the worker itself gave as the reason.
    pub failure: Option<Failure>,
    pub crash: Crash,
}

impl Death {
    pub fn unborn(failure: Failure) -> Self {
        Self { manner: Manner::BeforeReady, crash: Crash::now(failure.to_string()), failure: Some(failure) }
    }
}

impl Worker {
    pub async fn start(profile: &Profile, start: Start) -> io::Result<Self> {
        let exe = start.exe.clone();
        let mut command = Command::new(&exe);
        command.args(profile.args()).arg("worker").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = os::without_window(&mut command).spawn()?;
        let (Some(mut orders), Some(reports), Some(stderr)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(io::ErrorKind::BrokenPipe.into());
        };
        // Each worker reads the files anew, so it may know secrets that the last did not.
        let secrets = usable_config(profile).map(|config| config.secrets).unwrap_or_default();
        // A worker that is dead already is reported by `next`.
        let _ = lines::send(&mut orders, &ToWorker::Start(start)).await;
        Ok(Self {
            pid: child.id(),
            child,
            exe,
            orders,
            reports: JsonLines::new(reports),
            stderr: tokio::spawn(tail(stderr)),
            secrets,
            ready_since: None,
            silent_ticks: 0,
            last_words: None,
        })
    }

    pub fn pid(&self) -> Option<u32> {
        self.pid
    }

    pub fn is_ready(&self) -> bool {
        self.ready_since.is_some()
    }

    /// Without its file a worker can start no keeper.
    pub fn has_lost_its_executable(&self) -> bool {
        !self.exe.exists()
    }

    /// Safe to cancel.
    pub async fn next(&mut self) -> Event {
        loop {
            match self.reports.receive().await {
                Ok(FromWorker::Ready) => {
                    self.ready_since = Some(Instant::now());
                    self.silent_ticks = 0;
                    return Event::Ready;
                }
                Ok(FromWorker::Heartbeat) if self.is_ready() => self.silent_ticks = 0,
                Ok(FromWorker::Heartbeat) => {}
                Ok(FromWorker::Restart) => return Event::Restart,
                Ok(FromWorker::Failed(failure)) => self.last_words = Some(failure),
                Err(error) if error.kind() == io::ErrorKind::InvalidData => {}
                Err(_) => return Event::Exited,
            }
        }
    }

    /// Kills a worker that has been silent for too long.
    pub fn tick(&mut self) {
        self.silent_ticks += 1;
        if self.silent_ticks > SILENT_TICKS {
            let cause = if self.is_ready() { text::worker_hung() } else { text::worker_never_ready() };
            self.last_words = Some(Failure::system(cause));
            let _ = self.child.start_kill();
        }
    }

    pub async fn remains(mut self) -> Death {
        let status = reap(&mut self.child).await;
        let stderr = timeout(EXIT_GRACE, self.stderr).await.ok().and_then(Result::ok).unwrap_or_default();
        let stderr = masked_tail(&stderr, &self.secrets);
        let mut failure = self.last_words;
        if let Some(failure) = &mut failure {
            failure.hints.iter_mut().chain([&mut failure.message]).for_each(|text| self.secrets.mask(text));
        }
        let exit = status.as_ref().map_or_else(ToString::to_string, ToString::to_string);
        let cause = match (&failure, last_panic(&stderr)) {
            (Some(failure), _) => failure.to_string(),
            (None, Some(panic)) => text::worker_panicked(&exit, panic),
            (None, None) => text::worker_ended(&exit),
        };
        let manner = match self.ready_since {
            None => Manner::BeforeReady,
            Some(_) if status.is_ok_and(os::was_killed) => Manner::Killed,
            Some(since) => Manner::Crashed { ready_for: since.elapsed() },
        };
        let was_ready = self.ready_since.is_some();
        Death {
            manner,
            failure,
            crash: Crash { pid: self.pid, exit: Some(exit), was_ready, stderr, ..Crash::now(cause) },
        }
    }

    /// Ends running turns, then the worker.
    pub async fn stop(mut self) {
        let _ = lines::send(&mut self.orders, &ToWorker::Stop).await;
        let _ = timeout(STOP_GRACE, self.child.wait()).await;
        self.dismiss().await;
    }

    /// Ends the worker and leaves its turns to the next.
    pub async fn dismiss(mut self) {
        drop(self.orders);
        let _ = reap(&mut self.child).await;
    }
}

async fn reap(child: &mut Child) -> io::Result<std::process::ExitStatus> {
    if timeout(EXIT_GRACE, child.wait()).await.is_err() {
        child.start_kill()?;
    }
    child.wait().await
}

/// Keeps twice what is reported, so that a secret which this cut breaks lies outside the report.
async fn tail(mut stderr: ChildStderr) -> Vec<u8> {
    let mut kept = Vec::new();
    let mut chunk = [0; 1024];
    while let Ok(length @ 1..) = stderr.read(&mut chunk).await {
        kept.extend_from_slice(&chunk[..length]);
        kept.drain(..kept.len().saturating_sub(2 * STDERR_KEPT));
    }
    kept
}

fn masked_tail(stderr: &[u8], secrets: &Secrets) -> String {
    let mut text = String::from_utf8_lossy(stderr).into_owned();
    secrets.mask_unfinished(&mut text);
    text.split_off(text.ceil_char_boundary(text.len().saturating_sub(STDERR_KEPT)))
}

/// The place and message of the last panic, on one line.
fn last_panic(stderr: &str) -> Option<String> {
    let (_, panic) = stderr.rsplit_once("panicked at ")?;
    Some(agentbot_model::headline(&panic.lines().take(2).collect::<Vec<_>>().join(" "), 300))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_is_reported_without_its_secret() {
        let secrets = Secrets::new(["hunter2-hunter2".to_owned()]);
        let noise = "汉".repeat(STDERR_KEPT);
        let stderr = format!("{noise}\nthread 'main' panicked at src/a.rs:1:2:\nbad key hunter2-hunter2\nnote: more\n");
        let tail = masked_tail(stderr.as_bytes(), &secrets);
        assert!(tail.len() <= STDERR_KEPT);
        assert_eq!(last_panic(&tail).as_deref(), Some("src/a.rs:1:2: bad key ••••••"));
    }
}
