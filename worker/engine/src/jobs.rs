//! The work that waits: on an agent, a platform or the clock.
//!
//! A job reads what to do from the store, so waking one too often is harmless, and one that fails
//! is simply started again.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use agentbot_model::{ChannelKind, Conversation, KeeperId, ShellId, StepId, TaskId, TurnId};
use agentbot_store::Lane;
use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;

use crate::error::{Error, Result};
use crate::worker::{Worker, lock};
use crate::{delivery, housekeeping, intake, processes, restart, shell, spool, steps, tasks};

const LONGEST_PAUSE: Duration = Duration::from_secs(20);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Job {
    /// Handles a conversation's stored events, in order.
    Intake(Conversation),
    /// Does what a command waits for.
    Step(StepId),
    /// Fetches what was written while a channel was away.
    CatchUp(ChannelKind),
    /// Stores the count of a channel's metered calls.
    Count(ChannelKind),
    /// Carries bytes to and from an agent's keeper.
    Link(KeeperId),
    /// Sends a lane of the outbox, in order.
    Deliver(Lane),
    /// Keeps a turn's progress card up to date.
    Card(TurnId),
    /// Starts a shell command, and carries bytes to and from its keeper.
    Shell(ShellId),
    ShellCard(ShellId),
    /// Looks out for sandboxed agents' requests.
    Spools,
    /// Answers those of one task.
    Spooled(TaskId),
    Timers,
    Restart,
    Housekeeping,
}

impl Job {
    async fn run(self, worker: Arc<Worker>, bell: Bell) -> Result<()> {
        match self {
            Self::Intake(conversation) => intake::handle_all(&worker, conversation).await,
            Self::Step(step) => steps::perform(&worker, step, bell).await,
            Self::CatchUp(channel) => intake::catch_up(&worker, channel).await,
            Self::Count(channel) => delivery::keep_count(&worker, channel).await,
            Self::Link(keeper) => processes::link(&worker, keeper, bell).await,
            Self::Deliver(lane) => delivery::deliver(&worker, lane).await,
            Self::Card(turn) => delivery::follow(&worker, turn, bell).await,
            Self::Spools => spool::watch(&worker, bell).await,
            Self::Spooled(task) => spool::answer_all(&worker, task).await,
            Self::Shell(id) => shell::link(&worker, id, bell).await,
            Self::ShellCard(id) => shell::follow(&worker, id, bell).await,
            Self::Timers => tasks::keep_time(&worker, bell).await,
            Self::Restart => restart::ask_supervisor(&worker).await,
            Self::Housekeeping => housekeeping::run(&worker).await,
        }
    }
}

/// Rings when a running job is woken again.
#[derive(Clone)]
pub struct Bell(watch::Receiver<()>);

impl Bell {
    pub async fn rung(&mut self) {
        if self.0.changed().await.is_err() {
            std::future::pending().await
        }
    }
}

/// Runs each woken job, never two of the same at once.
pub async fn dispatch(worker: Arc<Worker>, mut wakes: mpsc::UnboundedReceiver<Job>) {
    let mut bells: HashMap<Job, (watch::Sender<()>, Bell)> = HashMap::new();
    let mut running = JoinSet::new();
    loop {
        let job = tokio::select! {
            Some(job) = wakes.recv() => match bells.get(&job) {
                Some((ringer, _)) => {
                    ringer.send_replace(());
                    continue;
                }
                None => job,
            },
            // It may have been woken just as it found nothing more to do.
            Some(Ok(job)) = running.join_next() => match bells.remove(&job) {
                Some((_, bell)) if bell.0.has_changed().unwrap_or(false) => job,
                _ => continue,
            },
            else => return,
        };
        let (ringer, bell) = watch::channel(());
        running.spawn(persist(worker.clone(), job.clone(), Bell(bell.clone())));
        bells.insert(job, (ringer, Bell(bell)));
    }
}

async fn persist(worker: Arc<Worker>, job: Job, bell: Bell) -> Job {
    let mut pauses = Pauses::default();
    loop {
        let attempt = tokio::spawn(job.clone().run(worker.clone(), bell.clone()));
        let Err(error) = attempt.await.unwrap_or_else(|panic| Err(Error::bug(panic))) else { return job };
        let failure = worker.setting.report(&format!("{job:?}"), &error);
        // A failing store is reported once, for all jobs.
        if matches!(error, Error::Refused(_)) {
            lock(&worker.setting.failing_jobs).insert(job.clone(), format!("{job:?}: {failure}"));
        }
        tokio::time::sleep(pauses.longer()).await;
        lock(&worker.setting.failing_jobs).remove(&job);
    }
}

/// Growing, jittered waits between attempts.
pub struct Pauses(ExponentialBackoff);

impl Default for Pauses {
    fn default() -> Self {
        let pauses = ExponentialBuilder::new().with_min_delay(Duration::from_millis(100)).with_max_delay(LONGEST_PAUSE);
        Self(pauses.with_jitter().without_max_times().build())
    }
}

impl Pauses {
    pub fn longer(&mut self) -> Duration {
        self.0.next().unwrap_or(LONGEST_PAUSE)
    }
}
