//! The supervisor keeps one worker running, and answers for the server while there is none.

mod calls;
mod child;
pub mod crash;
mod executable;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
pub mod os;
pub mod protocol;
mod streak;
mod term;

use std::fs::File;
use std::path::Path;
use std::process::{Command, ExitCode};
use std::time::Duration;

use agentbot_keeper::{lock, socket};
use agentbot_model::Failure;
use agentbot_model::command::Restart;
use agentbot_model::text::cli as text;
use agentbot_profile::Profile;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};

use self::calls::Calls;
use self::executable::Executable;
use self::protocol::Launched;
use self::term::{End, Term};
use crate::context::usable_config;
use crate::{VERSION, lines, log};

/// What a supervisor is started with. One version starts the next, so these flags must stay.
#[derive(clap::Args, Default)]
pub struct Args {
    #[arg(long)]
    pub console_only: bool,
    #[arg(long, value_parser = |json: &str| serde_json::from_str::<Restart>(json))]
    pub restarted: Option<Restart>,
}

impl Args {
    pub fn command(&self, exe: &Path, profile: &Profile) -> Command {
        let mut command = Command::new(exe);
        command.args(profile.args()).arg("supervisor").current_dir(profile.home());
        command.args(self.console_only.then_some("--console-only"));
        command.args(self.restarted.as_ref().map(|restart| format!("--restarted={}", serde_json::json!(restart))));
        command
    }
}

/// What lasts as long as the process.
struct Supervisor {
    profile: Profile,
    lock: File,
    executable: Executable,
    termination: os::Termination,
    calls: Calls,
}

pub async fn run(profile: Profile, args: Args) -> ExitCode {
    match Supervisor::new(profile, &args).await {
        Ok(Some(supervisor)) => {
            lines::report(&Launched::Listening);
            supervisor.serve(args).await
        }
        Ok(None) => {
            lines::report(&Launched::Redundant);
            ExitCode::SUCCESS
        }
        Err(failure) => {
            tracing::error!("the supervisor cannot start: {failure}");
            lines::report(&Launched::Failed(failure));
            ExitCode::FAILURE
        }
    }
}

impl Supervisor {
    async fn new(profile: Profile, args: &Args) -> Result<Option<Self>, Failure> {
        let cannot = |error| Failure::system(text::cannot_supervise(error));
        let termination = os::Termination::new().map_err(cannot)?;
        let lock = match args.restarted {
            Some(_) => os::inherit_lock(&profile.supervisor_lock()).await?,
            None => wait_for_lock(&profile.supervisor_lock(), Duration::ZERO).await?,
        };
        let Some(lock) = lock else { return Ok(None) };
        log::start(&usable_config(&profile)?);
        let executable = Executable::current(&profile).map_err(cannot)?;
        let calls = Calls::new(socket::listen(&profile.socket("supervisor")?).map_err(cannot)?);
        Ok(Some(Self { profile, lock, executable, termination, calls }))
    }

    async fn serve(mut self, mut args: Args) -> ! {
        loop {
            tracing::info!(pid = std::process::id(), version = VERSION, "supervisor started");
            args = match Term::new(&mut self, args).run().await {
                End::Restart(next) => next,
                End::Abandon => exit(),
                End::Stop => {
                    if let Err(failure) = end_keepers(&self.profile).await {
                        tracing::error!("{failure}");
                    }
                    exit()
                }
            };
            let error = os::hand_over(args.command(self.executable.installed(), &self.profile), &self.lock);
            tracing::warn!("cannot run {}, so this version carries on: {error}", self.executable.installed().display());
        }
    }
}

/// Leaves with the lock still held, so that its release means that the process is gone.
fn exit() -> ! {
    tracing::info!("supervisor stopped");
    std::process::exit(0)
}

/// `None` if another process holds the lock throughout.
pub async fn wait_for_lock(path: &Path, patience: Duration) -> Result<Option<File>, Failure> {
    let deadline = Instant::now() + patience;
    loop {
        let lock = lock::try_take(path).map_err(|error| Failure::system(text::cannot_lock(path.display(), error)))?;
        if lock.is_some() || Instant::now() >= deadline {
            return Ok(lock);
        }
        sleep(Duration::from_millis(5)).await;
    }
}

/// Ends every agent and command of the profile, and returns when they are gone.
pub async fn end_keepers(profile: &Profile) -> Result<(), Failure> {
    let folders = std::fs::read_dir(profile.keepers()).into_iter().flatten().flatten().map(|entry| entry.path());
    let ends = folders.filter(|folder| folder.is_dir()).map(|folder| async move {
        let ended = agentbot_keeper::end(&folder).await;
        ended.map_err(|error| Failure::system(text::cannot_end_keeper(folder.display(), error)))
    });
    ends.collect::<JoinSet<_>>().join_all().await.into_iter().collect()
}
