//! Starting a keeper.

use std::ffi::OsString;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, io};

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::time::timeout;

use super::{ANSWER_LIMIT, poll};
use crate::folder::Folder;
use crate::process::detach;
use crate::protocol::{Frame, Kind, Plan, Wiring};

const PATIENCE: Duration = Duration::from_secs(5 * 60);

#[derive(Clone)]
pub struct Spec {
    pub program: PathBuf,
    pub args: Vec<String>,
    pub cwd: PathBuf,
    /// The child's whole environment.
    pub env: Vec<(OsString, OsString)>,
    pub wiring: Wiring,
    /// Where the keeper listens. No other keeper may use it.
    pub socket: PathBuf,
    /// The keeper ends the child when nobody has held this lock for five minutes awake.
    pub supervisor_lock: PathBuf,
}

impl Spec {
    pub(crate) fn plan(self, patience: Duration) -> Plan {
        Plan {
            program: self.program.into(),
            args: self.args,
            cwd: self.cwd.into(),
            env: self.env,
            wiring: self.wiring,
            socket: self.socket.into(),
            supervisor_lock: self.supervisor_lock.into(),
            patience,
        }
    }
}

/// Starts `exe keeper FOLDER`, unless a keeper has ever started in that folder, and returns when it answers.
///
/// An error is about the keeper. A child that cannot be started is reported as its exit.
pub async fn spawn(exe: &Path, folder: &Path, spec: Spec) -> io::Result<()> {
    let mut command = Command::new(exe);
    // The child can read its parent's environment, and the worker's may hold credentials.
    // Windows starts little without `SystemRoot`.
    command.arg("keeper").arg(folder).env_clear().envs(env::var_os("SystemRoot").map(|root| ("SystemRoot", root)));
    start(command, &Folder::at(folder), &spec.plan(PATIENCE)).await
}

pub(crate) async fn start(command: Command, folder: &Folder, plan: &Plan) -> io::Result<()> {
    let plan = Frame::versioned(Kind::PLAN, plan)?.encode()?;
    // Whoever else has the lock either starts a child or gives the lock up.
    let settled = || async {
        let lock = folder.claim()?;
        Ok((lock.is_some() || folder.has_started()?).then_some(lock))
    };
    match poll(ANSWER_LIMIT, settled).await? {
        Some(lock) => timeout(ANSWER_LIMIT, hand_over(command, lock, &plan)).await?,
        None => Ok(()),
    }
}

/// The keeper inherits the lock as its stdout, so the lock is never free between the two processes.
async fn hand_over(mut command: Command, lock: File, plan: &[u8]) -> io::Result<()> {
    detach(command.stdin(Stdio::piped()).stdout(lock).stderr(Stdio::piped()));
    let mut keeper = tokio::process::Command::from(command).spawn()?;
    let (mut stdin, stderr) = keeper.stdin.take().zip(keeper.stderr.take()).ok_or(io::ErrorKind::BrokenPipe)?;
    tokio::spawn(async move { keeper.wait().await });
    // If it has stopped reading, its answer says why.
    let _ = stdin.write_all(plan).await;
    drop(stdin);
    match BufReader::new(stderr).lines().next_line().await?.as_deref() {
        Some("") => Ok(()),
        Some(reason) => Err(io::Error::other(format!("the keeper did not start: {reason}"))),
        None => Err(io::Error::other("the keeper died while starting")),
    }
}
