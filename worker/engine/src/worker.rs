//! What the parts of a worker share.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use agentbot_model::{ChannelKind, Failure, Settings};
use agentbot_profile::{AgentConfig, Config, Profile};
use agentbot_store::Task;
use jiff::Timestamp;
use tokio::sync::mpsc;

use crate::db::Db;
use crate::delivery::Carrier;
use crate::error::Error;
use crate::jobs::Job;
use crate::{Signal, faults};

/// How often the owner is told that the store is failing.
const ALARM_EVERY: Duration = Duration::from_secs(30 * 60);

pub struct Worker {
    pub setting: Arc<Setting>,
    pub db: Db,
    pub signals: mpsc::UnboundedSender<Signal>,
}

/// What holds for a worker's whole life, and may be read inside a transaction.
pub struct Setting {
    pub profile: Profile,
    pub config: Config,
    pub broken_config: Option<Failure>,
    pub safe_mode: Option<Failure>,
    pub exe: PathBuf,
    pub instance: String,
    pub started_at: Timestamp,
    pub carriers: Vec<Arc<Carrier>>,
    /// Why each job that is waiting to be tried again has failed.
    pub failing_jobs: Mutex<HashMap<Job, String>>,
    /// The agents' defaults that were saved since `config` was read.
    saved_defaults: Mutex<HashMap<String, Settings>>,
    trouble: Mutex<Trouble>,
}

#[derive(Default)]
struct Trouble {
    store: Option<(Failure, Instant)>,
    alarmed_at: Option<Instant>,
}

impl Setting {
    /// With no channels and no supervisor.
    pub fn offline(profile: Profile, config: Config) -> Self {
        Self {
            profile,
            config,
            broken_config: None,
            safe_mode: None,
            exe: PathBuf::new(),
            instance: String::new(),
            started_at: faults::now(),
            carriers: Vec::new(),
            failing_jobs: Mutex::default(),
            saved_defaults: Mutex::default(),
            trouble: Mutex::default(),
        }
    }

    pub fn is_offline(&self) -> bool {
        self.instance.is_empty()
    }

    pub fn defaults(&self, agent: &AgentConfig) -> Settings {
        lock(&self.saved_defaults).get(&agent.name).unwrap_or(&agent.defaults).clone()
    }

    pub fn save_defaults(&self, agent: &AgentConfig, change: impl FnOnce(&mut Settings)) -> Result<(), Failure> {
        let before = self.defaults(agent);
        let mut after = before.clone();
        change(&mut after);
        self.profile.save_agent_defaults(&agent.name, &before, &after)?;
        lock(&self.saved_defaults).insert(agent.name.clone(), after);
        Ok(())
    }

    /// The folder through which a task's sandboxed agent reaches the worker.
    pub fn spool(&self, task: &Task) -> PathBuf {
        self.profile.data().join("spool").join(&task.uuid)
    }

    pub fn carrier(&self, kind: ChannelKind) -> Option<&Arc<Carrier>> {
        self.carriers.iter().find(|carrier| carrier.channel.kind() == kind)
    }

    pub fn masked(&self, text: &str) -> String {
        let mut text = text.to_owned();
        self.config.secrets.mask(&mut text);
        text
    }

    /// What is wrong with the store, if it has failed within the last minute.
    pub fn store_failure(&self) -> Option<Failure> {
        let recent = lock(&self.trouble).store.clone().filter(|(_, at)| at.elapsed() < Duration::from_secs(60));
        recent.map(|(failure, _)| failure)
    }

    /// Logs an error. If the store is at fault the owner is told directly, as the outbox is in the store.
    pub fn report(&self, doing: &str, error: &Error) -> Failure {
        let failure = error.explain(&self.config.database);
        tracing::error!("{doing}: {failure}");
        if matches!(error, Error::Store(_)) {
            let mut trouble = lock(&self.trouble);
            trouble.store = Some((failure.clone(), Instant::now()));
            if trouble.alarmed_at.is_none_or(|at| at.elapsed() > ALARM_EVERY) {
                trouble.alarmed_at = Some(Instant::now());
                self.carriers.iter().for_each(|carrier| carrier.alarm(failure.view()));
            }
        }
        failure
    }
}

/// No holder leaves these half changed, so one that panicked has done no harm.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
