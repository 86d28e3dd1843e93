//! The worker's shell: it ties the engine to the supervisor's pipes.

use std::process::ExitCode;
use std::time::Duration;

use agentbot_engine::{Boot, Signal};
use agentbot_model::{Failure, text};
use agentbot_profile::Profile;
use tokio::sync::{mpsc, oneshot};

use crate::supervisor::protocol::{FromWorker, Start, ToWorker};
use crate::{VERSION, lines, log, supervisor};

/// How long the worker of a killed supervisor may take to notice and leave.
const PREDECESSOR: Duration = Duration::from_secs(5);

pub async fn run(profile: Profile) -> ExitCode {
    let (start, stop) = listen();
    let Ok(start) = start.await else { return ExitCode::FAILURE };
    match work(profile, start, stop).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => {
            lines::report(&FromWorker::Failed(failure));
            ExitCode::FAILURE
        }
    }
}

/// Reads on a thread of its own, so that even a stuck engine leaves when the supervisor does.
fn listen() -> (oneshot::Receiver<Start>, oneshot::Receiver<()>) {
    let (start, started) = oneshot::channel();
    let (stop, stopped) = oneshot::channel();
    std::thread::spawn(move || {
        let (mut start, mut stop) = (Some(start), Some(stop));
        for line in std::io::stdin().lines().map_while(Result::ok) {
            match serde_json::from_str(&line) {
                Ok(ToWorker::Start(orders)) => drop(start.take().map(|start| start.send(orders))),
                Ok(ToWorker::Stop) => drop(stop.take().map(|stop| stop.send(()))),
                Err(_) => break,
            }
        }
        std::process::exit(0);
    });
    (started, stopped)
}

async fn work(profile: Profile, start: Start, stop: oneshot::Receiver<()>) -> Result<(), Failure> {
    let lock = supervisor::wait_for_lock(&profile.worker_lock(), PREDECESSOR).await?;
    // Held until the process is gone: the engine's own tasks may outlive its return.
    std::mem::forget(lock.ok_or_else(|| Failure::system(text::cli::other_worker()))?);
    let (config, broken_config) = profile.load_for_server()?;
    text::set_language(config.language);
    log::start(&config);
    tracing::info!(pid = std::process::id(), version = VERSION, "worker started");

    let Start { exe, instance, channels, safe_mode, restarted } = start;
    let boot = Boot { profile, config, broken_config, exe, instance, channels, safe_mode, restarted };
    let (signals, raised) = mpsc::unbounded_channel();
    tokio::spawn(relay(raised));
    agentbot_engine::run(boot, signals, stop).await
}

async fn relay(mut raised: mpsc::UnboundedReceiver<Signal>) {
    while let Some(signal) = raised.recv().await {
        lines::report(&match signal {
            Signal::Ready => FromWorker::Ready,
            Signal::Alive => FromWorker::Heartbeat,
            Signal::Restart => FromWorker::Restart,
        });
    }
}
