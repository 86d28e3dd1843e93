//! The supervisor's work from a start or restart to the next restart or stop.

use std::ops::ControlFlow::{self, Break, Continue};
use std::time::Duration;

use agentbot_model::Failure;
use agentbot_model::command::Restart;
use agentbot_model::text::cli as text;
use jiff::Timestamp;
use tokio::time::{Instant, MissedTickBehavior, interval_at, sleep_until};

use super::calls::{Call, Caller};
use super::child::{Death, Event, Worker};
use super::protocol::{Facts, Order, Start};
use super::streak::Streak;
use super::{Args, Supervisor, crash};
use crate::VERSION;
use agentbot_engine::HEARTBEAT;

/// How long a console's server waits for that console, which may have been killed before it called.
const CONSOLE_EXPECTED: Duration = Duration::from_secs(10);

/// What follows a term. Its worker is gone by then.
pub enum End {
    Restart(Args),
    Abandon,
    Stop,
}

pub struct Term<'a> {
    supervisor: &'a mut Supervisor,
    args: Args,
    instance: String,
    started_at: Timestamp,
    began: Instant,
    worker: Option<Worker>,
    /// When to start a worker, if there is none.
    next_start: Instant,
    streak: Streak,
    safe_mode: Option<String>,
    failure: Option<Failure>,
}

impl<'a> Term<'a> {
    pub fn new(supervisor: &'a mut Supervisor, args: Args) -> Self {
        Self {
            supervisor,
            args,
            instance: uuid::Uuid::new_v4().to_string(),
            started_at: Timestamp::now(),
            began: Instant::now(),
            worker: None,
            next_start: Instant::now(),
            streak: Streak::default(),
            safe_mode: None,
            failure: None,
        }
    }

    pub async fn run(mut self) -> End {
        // Time is counted in ticks, and missed ones are not made up, so a sleeping computer ages no worker.
        let mut ticks = interval_at(Instant::now() + HEARTBEAT, HEARTBEAT);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            let vacant = self.worker.is_none();
            let flow = tokio::select! {
                biased;
                () = self.supervisor.termination.requested() => {
                    self.dismiss_worker().await;
                    Break(End::Stop)
                }
                Some(event) = async { Some(self.worker.as_mut()?.next().await) } => self.on_event(event).await,
                () = sleep_until(self.next_start), if vacant => {
                    self.start_worker().await;
                    Continue(())
                }
                _ = ticks.tick() => self.on_tick().await,
                call = self.supervisor.calls.next() => match call {
                    Call::Order(order, caller) => self.on_order(order, caller).await,
                    Call::ConsoleLeft(console) if self.is_unwanted() => self.stop_for(console).await,
                    Call::ConsoleLeft(_) => Continue(()),
                },
            };
            if let Break(end) = flow {
                return end;
            }
        }
    }

    async fn on_event(&mut self, event: Event) -> ControlFlow<End> {
        match event {
            Event::Ready => self.failure = None,
            Event::Restart => return self.restart(Restart::default()).await,
            Event::Exited => {
                if let Some(worker) = self.worker.take() {
                    let death = worker.remains().await;
                    self.mourn(&death);
                }
            }
        }
        Continue(())
    }

    async fn on_tick(&mut self) -> ControlFlow<End> {
        if self.is_unwanted() && self.began.elapsed() >= CONSOLE_EXPECTED {
            return self.stop().await;
        }
        match &mut self.worker {
            Some(worker) if worker.has_lost_its_executable() => self.replace_worker().await,
            Some(worker) => worker.tick(),
            None => {}
        }
        Continue(())
    }

    async fn on_order(&mut self, order: Order, mut caller: Caller) -> ControlFlow<End> {
        let _ = caller.send(&self.facts()).await;
        match order {
            Order::Status => {}
            Order::Hold => self.supervisor.calls.hold(caller),
            Order::Adopt => self.set_console_only(false).await,
            Order::Abandon if self.supervisor.calls.has_console() => self.set_console_only(true).await,
            Order::Abandon => {
                self.dismiss_worker().await;
                keep_open(caller);
                return Break(End::Abandon);
            }
            Order::Restart(restart) => return self.restart(restart).await,
            Order::Stop => return self.stop_for(caller).await,
        }
        Continue(())
    }

    fn facts(&self) -> Facts {
        Facts {
            pid: std::process::id(),
            version: VERSION.to_owned(),
            instance: self.instance.clone(),
            started_at: self.started_at,
            worker_pid: self.worker.as_ref().and_then(Worker::pid),
            worker_ready: self.worker.as_ref().is_some_and(Worker::is_ready),
            console_only: self.args.console_only,
            safe_mode: self.safe_mode.clone(),
            failure: self.failure.clone(),
        }
    }

    fn is_unwanted(&self) -> bool {
        self.args.console_only && !self.supervisor.calls.has_console()
    }

    async fn set_console_only(&mut self, console_only: bool) {
        if self.args.console_only != console_only {
            self.args.console_only = console_only;
            self.replace_worker().await;
        }
    }

    async fn start_worker(&mut self) {
        let start = Start {
            exe: self.supervisor.executable.own_version(),
            instance: self.instance.clone(),
            channels: !self.args.console_only,
            safe_mode: self.safe_mode.clone(),
            restarted: self.args.restarted.clone(),
        };
        match Worker::start(&self.supervisor.profile, start).await {
            Ok(worker) => self.worker = Some(worker),
            Err(error) => self.mourn(&Death::unborn(Failure::system(text::cannot_start_worker(error)))),
        }
    }

    fn mourn(&mut self, death: &Death) {
        tracing::error!(pid = death.crash.pid, "the worker died: {}", death.crash.cause);
        if let Err(error) = crash::record(&self.supervisor.profile, &death.crash) {
            tracing::warn!("cannot write the crash report: {error}");
        }
        let was_safe = self.safe_mode.is_some();
        self.next_start = Instant::now() + self.streak.count(death.manner);
        if self.streak.is_crash_loop() {
            self.safe_mode.get_or_insert_with(|| death.crash.cause.clone());
        }
        let hopeless = was_safe && self.streak.is_crash_loop();
        self.failure = death.failure.clone().or_else(|| hopeless.then(|| Failure::system(&death.crash.cause)));
    }

    async fn replace_worker(&mut self) {
        self.dismiss_worker().await;
        self.failure = None;
        self.next_start = Instant::now();
    }

    async fn dismiss_worker(&mut self) {
        if let Some(worker) = self.worker.take() {
            worker.dismiss().await;
        }
    }

    async fn restart(&mut self, restart: Restart) -> ControlFlow<End> {
        self.dismiss_worker().await;
        Break(End::Restart(Args { console_only: self.args.console_only, restarted: Some(restart) }))
    }

    async fn stop_for(&mut self, caller: Caller) -> ControlFlow<End> {
        keep_open(caller);
        self.stop().await
    }

    async fn stop(&mut self) -> ControlFlow<End> {
        if let Some(worker) = self.worker.take() {
            worker.stop().await;
        }
        Break(End::Stop)
    }
}

/// The connection closes when the process ends, which is what its caller waits for.
fn keep_open(caller: Caller) {
    std::mem::forget(caller);
}
