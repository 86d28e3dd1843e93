//! Bringing a server up, for good or for a console.

use std::process::Stdio;
use std::time::Duration;

use agentbot_model::Failure;
use agentbot_model::control::{ChannelHealth, LinkState};
use agentbot_model::text::cli as text;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, timeout};

use super::{Answer, POLL, Server};
use crate::client::{CallError, PATIENCE};
use crate::lines::JsonLines;
use crate::supervisor::Args;
use crate::supervisor::protocol::{Facts, Launched, Order};

/// How long `start` waits for a channel that it cannot reach.
const CONNECT_LIMIT: Duration = Duration::from_secs(10);
/// A server can vanish under a start when a concurrent one fails or a console leaves.
const ATTEMPTS: usize = 3;

pub struct Started {
    pub facts: Facts,
    pub channels: Vec<ChannelHealth>,
    /// False if it was running already.
    pub fresh: bool,
}

/// Keeps a console's server running. It also ends with the process.
pub struct Hold {
    release: oneshot::Sender<()>,
    holder: JoinHandle<()>,
}

impl Hold {
    /// Returns once the server has stopped, if this was the last thing that it ran for.
    pub async fn release(self) {
        drop(self.release);
        let _ = timeout(PATIENCE, self.holder).await;
    }
}

impl Server {
    /// Returns when the worker is ready and its channels are connected.
    pub async fn start(&self) -> Result<Started, Failure> {
        for _ in 0..ATTEMPTS {
            let Some((answer, launched)) = self.reach(&Order::Adopt, Args::default()).await? else { continue };
            let fresh = launched || answer.facts.console_only;
            match self.until_settled().await {
                Ok(Some((facts, channels))) => return check(Started { facts, channels, fresh }),
                Ok(None) => {}
                Err(failure) if fresh => return Err(self.abandon(failure).await),
                Err(failure) => return Err(failure.hint(text::hint_stays_up())),
            }
        }
        Err(vanished())
    }

    /// Joins the running server, or starts one without chat channels.
    pub async fn hold(&self) -> Result<Hold, Failure> {
        for _ in 0..ATTEMPTS {
            let args = Args { console_only: true, restarted: None };
            let Some((answer, _)) = self.reach(&Order::Hold, args).await? else { continue };
            let (release, released) = oneshot::channel();
            let hold = Hold { release, holder: tokio::spawn(self.clone().keep_hold(answer, released)) };
            let ready = self.until_ready().await;
            if let Ok(Some(_)) = ready {
                return Ok(hold);
            }
            hold.release().await;
            ready?;
        }
        Err(vanished())
    }

    /// Takes hold again after each restart.
    async fn keep_hold(self, mut answer: Answer, mut released: oneshot::Receiver<()>) {
        loop {
            tokio::select! {
                () = answer.connection.closed() => {}
                _ = &mut released => break,
            }
            answer = loop {
                if let Ok(Some(again)) = self.order(&Order::Hold, PATIENCE).await {
                    break again;
                }
                if timeout(10 * POLL, &mut released).await.is_ok() {
                    return;
                }
            };
        }
        let _ = answer.connection.send(&()).await;
        answer.connection.closed().await;
    }

    /// Gives the order to the supervisor, and says whether it had to be launched first.
    async fn reach(&self, order: &Order, args: Args) -> Result<Option<(Answer, bool)>, Failure> {
        if let Some(answer) = self.order(order, PATIENCE).await? {
            return Ok(Some((answer, false)));
        }
        let launched = self.launch(args).await?;
        Ok(self.order(order, PATIENCE).await?.map(|answer| (answer, launched)))
    }

    /// False if another supervisor came first.
    async fn launch(&self, args: Args) -> Result<bool, Failure> {
        self.profile.create_folders()?;
        let report = async {
            let mut command = args.command(&std::env::current_exe()?, &self.profile);
            agentbot_keeper::process::detach(&mut command);
            command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
            let mut child = tokio::process::Command::from(command).spawn()?;
            let report = JsonLines::new(child.stdout.take().ok_or(std::io::ErrorKind::BrokenPipe)?).receive().await;
            if !matches!(report, Ok(Launched::Listening)) {
                child.wait().await?;
            }
            report
        };
        match report.await.map_err(|error| Failure::system(text::cannot_supervise(error)))? {
            Launched::Listening => Ok(true),
            Launched::Redundant => Ok(false),
            Launched::Failed(failure) => Err(failure),
        }
    }

    /// Waits until each channel is connected or has had its time. A refusal is an error.
    async fn until_settled(&self) -> Result<Option<(Facts, Vec<ChannelHealth>)>, Failure> {
        let mut deadline = None;
        loop {
            let Some(facts) = self.until_ready().await? else { return Ok(None) };
            let late = Instant::now() > *deadline.get_or_insert_with(|| Instant::now() + CONNECT_LIMIT);
            let channels = match self.worker.health().await {
                Ok(health) => health.channels,
                Err(CallError::Down) => return Ok(None),
                Err(CallError::Silent) if !late => continue,
                Err(error) => return Err(error.into()),
            };
            if let Some(refused) = channels.iter().find(|channel| channel.state == LinkState::Refused) {
                return Err(Failure::user(text::channel_refused(refused.channel, cause(refused))));
            }
            if late || channels.iter().all(hears) {
                return Ok(Some((facts, channels)));
            }
            sleep(POLL).await;
        }
    }

    async fn abandon(&self, failure: Failure) -> Failure {
        if let Ok(Some(mut answer)) = self.order(&Order::Abandon, PATIENCE).await {
            let _ = timeout(PATIENCE, answer.connection.closed()).await;
        }
        failure
    }
}

/// Fails for a server that is worth leaving up but cannot do its job yet.
fn check(started: Started) -> Result<Started, Failure> {
    if let Some(cause) = &started.facts.safe_mode {
        return Err(Failure::system(text::safe_mode(cause)).hint(text::hint_safe_mode()));
    }
    match started.channels.iter().find(|channel| !hears(channel)) {
        Some(deaf) => {
            Err(Failure::system(text::channel_unreachable(deaf.channel, cause(deaf))).hint(text::hint_stays_up()))
        }
        None => Ok(started),
    }
}

pub fn hears(channel: &ChannelHealth) -> bool {
    matches!(channel.state, LinkState::Connected | LinkState::Degraded)
}

fn cause(channel: &ChannelHealth) -> String {
    channel.cause.clone().unwrap_or_else(text::no_answer_yet)
}

fn vanished() -> Failure {
    Failure::system(text::server_vanished()).hint(text::hint_logs())
}
