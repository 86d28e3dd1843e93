//! What is the same for every keeper, whether it has an agent or a shell command.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use agentbot_keeper::{self as keeper, Exit, ExitStatus, Line, Output, Reader, Spec, Wiring, Writer};
use agentbot_model::Failure;
use agentbot_profile::Launch;
use jiff::{SignedDuration, Timestamp};

use crate::error::Result;
use crate::faults;
use crate::jobs::Bell;
use crate::worker::Setting;

/// A process that was to start longer ago than this is treated as cut off then.
const START_WITHIN: SignedDuration = SignedDuration::from_mins(5);

const PATIENCE_TO_KILL: Duration = Duration::from_secs(10);

/// Where a child's input comes from and its output goes, in the store.
pub trait Ledger {
    async fn due(&self, written: u64) -> Result<Due>;
    /// The keeper has the writes up to this number.
    async fn forget(&self, written: u64) -> Result<()>;
    async fn store(&self, lines: Vec<Line>, offset: u64) -> Result<()>;
}

pub struct Due {
    pub writes: Vec<(u64, Vec<u8>)>,
    pub kill: bool,
}

pub async fn spawn(
    setting: &Setting,
    name: &str,
    Launch { program, args, env }: Launch,
    cwd: PathBuf,
    wiring: Wiring,
) -> std::result::Result<(), Failure> {
    let (socket, supervisor_lock) = (setting.profile.socket(name)?, setting.profile.supervisor_lock());
    let spec = Spec { program, args, cwd, env, wiring, socket, supervisor_lock };
    let spawned = keeper::spawn(&setting.exe, &setting.profile.keepers().join(name), spec).await;
    spawned.map_err(|error| Failure::system(error.to_string()))?;
    faults::point("spawned");
    Ok(())
}

pub fn is_overdue(created_at: Timestamp) -> bool {
    faults::now() > created_at + START_WITHIN
}

/// The exit of a process that is given up on.
pub fn abandoned(created_at: Timestamp) -> Exit {
    let last_alive = created_at.try_into().unwrap_or(SystemTime::UNIX_EPOCH);
    Exit { status: ExitStatus::Unknown, stderr: String::new(), last_alive }
}

pub fn not_started(cause: String) -> Exit {
    Exit { status: ExitStatus::NotStarted(cause), stderr: String::new(), last_alive: SystemTime::now() }
}

/// Carries bytes both ways until the child has exited.
pub async fn carry(
    ledger: &impl Ledger,
    written: u64,
    reader: Reader,
    writer: Writer,
    bell: &mut Bell,
) -> Result<Exit> {
    tokio::select! {
        exit = read(ledger, reader, &writer) => exit,
        exit = write(ledger, written, &writer, bell) => exit,
    }
}

/// Returns only if the keeper does not obey an order to kill.
async fn write(ledger: &impl Ledger, mut written: u64, writer: &Writer, bell: &mut Bell) -> Result<Exit> {
    loop {
        let Due { writes, kill } = ledger.due(written).await?;
        for (number, bytes) in writes {
            writer.write(number, bytes);
            written = number;
        }
        if kill {
            writer.kill();
            tokio::time::sleep(PATIENCE_TO_KILL).await;
            return Ok(abandoned(faults::now()));
        }
        bell.rung().await;
    }
}

async fn read(ledger: &impl Ledger, mut reader: Reader, writer: &Writer) -> Result<Exit> {
    loop {
        match reader.next().await? {
            Output::Lines { lines, offset } => {
                ledger.store(lines, offset).await?;
                writer.confirm(offset);
            }
            Output::Written(number) => {
                faults::point("written");
                ledger.forget(number).await?;
            }
            Output::Exit(exit) => return Ok(exit),
        }
    }
}
