//! The worker: intake, commands, tasks and delivery.
//!
//! Every decision is made inside a transaction ([`db`]), which never waits for an agent or a
//! platform. What a transaction leaves to be done is in the store, and [`jobs`] do it. Recovering
//! from a crash is therefore only a matter of waking the jobs that have something pending.

mod avatar;
mod boot;
mod commands;
mod content;
mod control;
mod db;
mod delivery;
mod error;
mod faults;
mod files;
mod handover;
mod health;
mod housekeeping;
mod intake;
mod jobs;
mod models;
mod processes;
mod restart;
mod shell;
mod spool;
mod steps;
mod tasks;
mod worker;

use agentbot_model::command::Restart;
use agentbot_model::control::Reply;
use agentbot_model::{Failure, Invocation};
use agentbot_profile::{Config, Profile};
use agentbot_store::{Caller, Store};
pub use boot::{note_stop, run};

use crate::commands::Asker;
use crate::db::Tx;
use crate::worker::Setting;

pub const HEARTBEAT: std::time::Duration = std::time::Duration::from_secs(5);

/// What a worker is started with.
pub struct Boot {
    pub profile: Profile,
    pub config: Config,
    /// What is wrong with the files on disk, when `config` is the last good one.
    pub broken_config: Option<Failure>,
    pub exe: std::path::PathBuf,
    /// New for each start or restart of the supervisor.
    pub instance: String,
    /// False for a server that a console started for itself.
    pub channels: bool,
    /// Why the worker is to run in safe mode.
    pub safe_mode: Option<String>,
    /// Set for every worker of a supervisor that came from a restart.
    pub restarted: Option<Restart>,
}

/// What a worker tells its supervisor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signal {
    /// It has recovered, and its socket answers.
    Ready,
    /// Sent every [`HEARTBEAT`], unless it hangs.
    Alive,
    Restart,
}

/// Answers a command that only reads, with the server down.
pub fn read_offline(profile: &Profile, config: &Config, invocation: Invocation) -> Result<Reply, Failure> {
    let setting = Setting::offline(profile.clone(), config.clone());
    let read = || {
        let store = Store::open_to_read(&config.database)?;
        let asker = Asker::at_cli(Caller::Owner, invocation.task, None);
        commands::run(&mut Tx::new(&store, &setting, &mut processes::Drivers::default()), &asker, invocation.command)
    };
    read().map_err(|error| error.explain(&config.database))
}
