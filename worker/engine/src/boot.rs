//! A worker's start, recovery and end.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use agentbot_model::text::server as say;
use agentbot_model::{Failure, Tone, View};
use agentbot_profile::Profile;
use agentbot_store::Store;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;

use crate::db::{Db, Tx};
use crate::delivery::{self, Carrier};
use crate::error::{Error, Result};
use crate::jobs::{self, Job};
use crate::worker::{Setting, Worker};
use crate::{Boot, Signal, control, faults, handover, intake, processes, restart, tasks};

/// How long a stopping server goes on telling the chats.
const FAREWELL: Duration = Duration::from_secs(2);

/// Serves until `stop` fires, which ends running turns. To leave them running, just exit.
pub async fn run(
    boot: Boot,
    signals: mpsc::UnboundedSender<Signal>,
    stop: oneshot::Receiver<()>,
) -> std::result::Result<(), Failure> {
    let database = boot.config.database.clone();
    serve(boot, signals, stop).await.map_err(|error| error.explain(&database))
}

/// Tells the next worker that the server was stopped on purpose, in case none was alive to hear it.
pub fn note_stop(profile: &Profile) -> std::io::Result<()> {
    std::fs::write(stop_note(profile), "")
}

fn stop_note(profile: &Profile) -> PathBuf {
    profile.data().join("stopped")
}

async fn serve(boot: Boot, signals: mpsc::UnboundedSender<Signal>, stop: oneshot::Receiver<()>) -> Result<()> {
    faults::arm(&boot.profile.data());
    let mut setting = Setting::offline(boot.profile, boot.config);
    setting.broken_config = boot.broken_config;
    setting.safe_mode = boot.safe_mode.map(|cause| Failure::system(say::safe_mode(cause)).hint(say::safe_mode_hint()));
    setting.exe = boot.exe;
    setting.instance = boot.instance;
    if boot.channels {
        setting.carriers = Carrier::configured(&setting.profile, &setting.config)?;
    }
    let setting = Arc::new(setting);

    // Safe mode touches nothing that is stored, since any of it may be what the worker dies of.
    let store = if setting.safe_mode.is_some() { Store::in_memory()? } else { Store::open(&setting.config.database)? };
    let (wake, wakes) = mpsc::unbounded_channel();
    let worker = Arc::new(Worker { db: Db::start(store, setting.clone(), wake)?, setting, signals });

    worker.db.run("recovered", move |tx| recover(tx, boot.restarted)).await?;
    if worker.setting.safe_mode.is_none() {
        handover::discard(&worker.setting);
        tasks::fail_unreadable(&worker).await?;
        let note = stop_note(&worker.setting.profile);
        if note.exists() {
            worker.db.run("stopping", tasks::end_all).await?;
            std::fs::remove_file(note)?;
        }
        processes::sweep(&worker).await?;
    }
    let mut jobs = tokio::spawn(jobs::dispatch(worker.clone(), wakes));
    tokio::spawn(beat(worker.clone()));
    let mut entrances = JoinSet::new();
    for carrier in &worker.setting.carriers {
        entrances.spawn(intake::listen(worker.clone(), carrier.clone()));
    }
    entrances.spawn(control::serve(worker.clone(), control::listen(&worker.setting.profile)?));

    // A worker that dies of the same event as the last one must count as having failed to start.
    worker.db.wait_for(|tx| Ok((!intake::has_suspects(tx)?).then_some(()))).await?;
    let _ = worker.signals.send(Signal::Ready);

    // Without any one of these the worker would look well and do nothing, so another takes its place.
    tokio::select! {
        Ok(()) = stop => {}
        _ = entrances.join_next() => return Err(Error::bug("a channel or the control socket stopped")),
        _ = &mut jobs => return Err(Error::bug("the jobs stopped")),
    }
    entrances.shutdown().await;
    worker.db.run("stopping", tasks::end_all).await?;
    let _ = tokio::time::timeout(FAREWELL, worker.db.wait_for(all_told)).await;
    Ok(())
}

/// Each beat passes through the store's thread, so they stop when either thread hangs.
async fn beat(worker: Arc<Worker>) {
    loop {
        tokio::time::sleep(crate::HEARTBEAT).await;
        let _ = worker.db.run("beat", |_| Ok(())).await;
        let _ = worker.signals.send(Signal::Alive);
    }
}

fn recover(tx: &mut Tx, restarted: Option<agentbot_model::command::Restart>) -> Result<()> {
    if let Some(failure) = &tx.setting.safe_mode {
        return delivery::tell_owner(tx, "safe-mode".into(), failure.view());
    }
    delivery::recall_counts(tx)?;
    restart::conclude(tx, restarted)?;
    if let Some(failure) = &tx.setting.broken_config {
        let view = View::text(say::broken_config()).tone(Tone::Warning).extend(failure.view().blocks);
        delivery::tell_owner(tx, format!("config:{}:{}", tx.setting.instance, failure.message), view)?;
    }

    let store = tx.store;
    let pending = (store.unhandled_events()?.into_iter().map(|event| Job::Intake(event.conversation)))
        .chain(store.open_steps()?.into_iter().map(|step| Job::Step(step.id)))
        .chain(store.keepers()?.into_iter().map(|keeper| Job::Link(keeper.id)))
        .chain(store.pending_lanes()?.into_iter().map(Job::Deliver))
        .chain(store.turns_with_open_cards()?.into_iter().map(|turn| Job::Card(turn.id)))
        .chain(tx.setting.carriers.iter().map(|carrier| Job::CatchUp(carrier.channel.kind())))
        .chain([Job::Spools, Job::Timers, Job::Restart, Job::Housekeeping]);
    pending.for_each(|job| tx.wake(job));
    crate::shell::wake_all(tx)
}

fn all_told(tx: &mut Tx) -> Result<Option<()>> {
    let turns_over = tx.store.running_turns()?.is_empty();
    let shells_over = tx.store.open_shells()?.is_empty();
    let chats_know = tx.setting.carriers.is_empty()
        || (tx.store.turns_with_open_cards()?.is_empty() && tx.store.pending_lanes()?.is_empty());
    Ok((turns_over && shells_over && chats_know).then_some(()))
}
