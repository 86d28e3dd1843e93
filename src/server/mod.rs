//! Starting, stopping and restarting the server, from outside it.

mod start;

use std::path::PathBuf;
use std::time::Duration;

use agentbot_keeper::socket::Stream;
use agentbot_model::command::Restart;
use agentbot_model::control::{Body, Data, Reply};
use agentbot_model::text::cli as text;
use agentbot_model::{Command, Failure, Invocation};
use agentbot_profile::Profile;
use tokio::time::{Instant, sleep, timeout};

pub use self::start::{Started, hears};
use crate::client::{BRIEFLY, CallError, Client, PATIENCE};
use crate::context::Context;
use crate::lines::JsonLines;
use crate::supervisor::protocol::{Facts, Order};
use crate::supervisor::{end_keepers, wait_for_lock};

const POLL: Duration = Duration::from_millis(10);
/// Longer than the supervisor gives a worker to become ready.
const READY_LIMIT: Duration = Duration::from_secs(120);

#[derive(Clone)]
pub struct Server {
    profile: Profile,
    socket: PathBuf,
    pub worker: Client,
}

/// The supervisor's answer to an order, and the connection that brought it.
pub struct Answer {
    pub facts: Facts,
    connection: JsonLines<Stream>,
}

impl Server {
    pub fn new(cx: &Context) -> Result<Self, Failure> {
        Ok(Self { profile: cx.profile.clone(), socket: cx.profile.socket("supervisor")?, worker: Client::new(cx)? })
    }

    /// `None` if no supervisor runs. One that is starting, restarting or stopping is waited for.
    pub async fn order(&self, order: &Order, patience: Duration) -> Result<Option<Answer>, Failure> {
        let attempts = async {
            loop {
                if let Ok(mut connection) = JsonLines::open(&self.socket, order).await
                    && let Ok(facts) = connection.receive().await
                {
                    return Some(Answer { facts, connection });
                }
                if !self.worker.server_runs() {
                    return None;
                }
                sleep(POLL).await;
            }
        };
        timeout(patience, attempts).await.map_err(|_| Failure::system(text::supervisor_silent()))
    }

    async fn facts(&self) -> Result<Option<Facts>, Failure> {
        Ok(self.order(&Order::Status, PATIENCE).await?.map(|answer| answer.facts))
    }

    /// Returns whether a supervisor ran, once no process is left.
    pub async fn stop(&self) -> Result<bool, Failure> {
        if !self.profile.data().exists() {
            return Ok(false);
        }
        let deadline = Instant::now() + PATIENCE;
        let mut ran = false;
        // Holding the lock keeps a new server from starting while the remains of this one are cleared.
        let _lock = loop {
            if let Some(mut answer) = self.order(&Order::Stop, PATIENCE).await? {
                ran = true;
                let _ = timeout(PATIENCE, answer.connection.closed()).await;
            }
            match wait_for_lock(&self.profile.supervisor_lock(), POLL).await? {
                Some(lock) => break lock,
                None if Instant::now() > deadline => return Err(Failure::system(text::supervisor_silent())),
                None => {}
            }
        };
        let orphan_gone = wait_for_lock(&self.profile.worker_lock(), BRIEFLY).await?;
        // A full disk must not keep the server from stopping.
        let _ = agentbot_engine::note_stop(&self.profile);
        end_keepers(&self.profile).await?;
        orphan_gone.map(|_| ran).ok_or_else(|| Failure::system(text::other_worker()))
    }

    /// Returns when the new worker is ready.
    pub async fn restart(&self, task: Option<String>, restart: Restart) -> Result<Facts, Failure> {
        let old = self.facts().await?.ok_or(CallError::Down)?;
        let invocation = Invocation { task, command: Command::Restart(restart.clone()) };
        let taken = old.worker_ready
            && match self.worker.call(Body::Run(invocation), BRIEFLY).await {
                Ok(Reply { data: Data::Asked(said), .. }) => return Err(Failure::user(said)),
                Ok(_) => true,
                Err(CallError::Failed(failure)) => return Err(failure),
                Err(CallError::Down | CallError::Silent) => false,
            };
        // A worker may also die between taking the request and passing it on.
        if !self.is_replaced_within(&old, if taken { BRIEFLY } else { Duration::ZERO }).await? {
            self.order(&Order::Restart(restart), PATIENCE).await?;
        }
        let replaced = self.is_replaced_within(&old, BRIEFLY).await?;
        let facts = if replaced { self.until_ready().await? } else { None };
        facts.ok_or_else(|| Failure::system(text::did_not_return()).hint(text::hint_logs()).hint(text::hint_start()))
    }

    async fn is_replaced_within(&self, old: &Facts, patience: Duration) -> Result<bool, Failure> {
        let deadline = Instant::now() + patience;
        loop {
            let replaced = self.facts().await?.is_some_and(|facts| facts.instance != old.instance);
            if replaced || Instant::now() >= deadline {
                return Ok(replaced);
            }
            sleep(POLL).await;
        }
    }

    /// `None` if the server goes away instead.
    async fn until_ready(&self) -> Result<Option<Facts>, Failure> {
        let deadline = Instant::now() + READY_LIMIT;
        loop {
            match self.facts().await? {
                Some(Facts { failure: Some(failure), .. }) => return Err(failure),
                Some(facts) if !facts.worker_ready => {}
                settled => return Ok(settled),
            }
            if Instant::now() > deadline {
                return Err(Failure::system(text::worker_never_ready()).hint(text::hint_logs()));
            }
            sleep(POLL).await;
        }
    }
}
