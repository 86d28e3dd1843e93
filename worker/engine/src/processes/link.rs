//! Carrying bytes between the store and one keeper, from its start to its removal.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use agentbot_keeper::{self as keeper, Attached, Exit, Hello, Line, Reader, Wiring, Writer};
use agentbot_model::text::turn as say;
use agentbot_model::{Failure, KeeperId};
use agentbot_store::{Keeper, KeeperState};

use super::carry::{self, Due, Ledger, not_started};
use super::{drivers, reports};
use crate::db::Tx;
use crate::error::{Error, Result};
use crate::jobs::{Bell, Job};
use crate::tasks;
use crate::worker::Worker;

/// How long an agent may take over its first answer.
const PATIENCE_TO_START: Duration = Duration::from_secs(120);

pub async fn link(worker: &Worker, id: KeeperId, mut bell: Bell) -> Result<()> {
    loop {
        let keepers = worker.db.run("read", |tx| Ok(tx.store.keepers()?)).await?;
        let Some(record) = keepers.iter().find(|keeper| keeper.id == id) else { return Ok(()) };
        let folder = worker.setting.profile.keepers().join(&record.name);
        if record.state == KeeperState::Gone {
            keeper::remove(&folder).await?;
            return worker.db.run("keeper-removed", move |tx| remove(tx, id)).await;
        }
        let attached = keeper::attach(&folder, record.offset).await;
        // One that does not answer can be killed all the same.
        let exit = match attached
            .or_else(|error| (record.state == KeeperState::Ending).then_some(Attached::NeverStarted).ok_or(error))?
        {
            Attached::Kept { hello, reader, writer } => attend(worker, id, hello, reader, writer, &mut bell).await?,
            Attached::NeverStarted if record.state == KeeperState::Ending || carry::is_overdue(record.created_at) => {
                carry::abandoned(record.created_at)
            }
            // The agent's conversations are locked until the process before this one has gone.
            Attached::NeverStarted if keepers.iter().any(|other| other.agent == record.agent && other.id < id) => {
                bell.rung().await;
                continue;
            }
            Attached::NeverStarted => match spawn(worker, record).await {
                Ok(()) => continue,
                Err(failure) => not_started(failure.to_string()),
            },
        };
        // Nothing is called stopped, or started again, while part of it may still run.
        keeper::end(&folder).await?;
        bury(worker, id, exit).await?;
    }
}

async fn spawn(worker: &Worker, record: &Keeper) -> std::result::Result<(), Failure> {
    let setting = &worker.setting;
    let bot = setting.carriers.iter().find_map(|carrier| (carrier.bot_id)());
    let launch = setting.profile.launch(&setting.config, &record.agent, &setting.exe, bot.as_deref())?;
    tracing::info!("starting {}", record.agent);
    carry::spawn(setting, &record.name, launch, neutral_folder(worker)?, Wiring::Pipes).await
}

/// A process serves many tasks, so it starts in none of their folders, whose settings it might load.
fn neutral_folder(worker: &Worker) -> std::result::Result<PathBuf, Failure> {
    tasks::make_folder(&worker.setting.profile.workspaces())
}

async fn attend(
    worker: &Worker,
    id: KeeperId,
    hello: Hello,
    reader: Reader,
    writer: Writer,
    bell: &mut Bell,
) -> Result<Exit> {
    let Hello { keeper_pid, child_pid, written } = hello;
    let note = move |keeper: &mut Keeper| (keeper.keeper_pid, keeper.child_pid) = (keeper_pid, child_pid);
    worker.db.run("attached", move |tx| Ok(tx.store.change(id, note)?)).await?;
    let ledger = AgentLedger { worker, id };
    tokio::select! {
        exit = carry::carry(&ledger, written, reader, writer, bell) => exit,
        Ok(true) = never_answers(worker, id) => Ok(not_started(say::agent_silent(PATIENCE_TO_START.as_secs()))),
    }
}

async fn never_answers(worker: &Worker, id: KeeperId) -> Result<bool> {
    tokio::time::sleep(PATIENCE_TO_START).await;
    worker.db.run("read", move |tx| drivers::drive(tx, id, |driver, _| !driver.is_ready())).await
}

struct AgentLedger<'a> {
    worker: &'a Worker,
    id: KeeperId,
}

impl Ledger for AgentLedger<'_> {
    async fn due(&self, written: u64) -> Result<Due> {
        let id = self.id;
        let due = move |tx: &mut Tx| {
            let kill = tx.store.get::<Keeper>(id)?.state == KeeperState::Ending;
            Ok(Due { writes: tx.store.writes_after(id, written)?, kill })
        };
        self.worker.db.run("read", due).await
    }

    async fn forget(&self, written: u64) -> Result<()> {
        let id = self.id;
        self.worker.db.run("writes-forgotten", move |tx| Ok(tx.store.forget_writes(id, written)?)).await
    }

    async fn store(&self, lines: Vec<Line>, offset: u64) -> Result<()> {
        store_lines(self.worker, self.id, lines, offset).await
    }
}

/// Commits the lines' events, the protocol state and the offset together. A line that cannot be
/// acted on is left out, so that it does not stop the process's other tasks.
async fn store_lines(worker: &Worker, id: KeeperId, lines: Vec<Line>, offset: u64) -> Result<()> {
    let (lines, mut bad) = (Arc::new(lines), Vec::new());
    loop {
        let reached = Arc::new(AtomicUsize::new(0));
        let (all, skipped, at) = (lines.clone(), bad.clone(), reached.clone());
        let stored = worker.db.run("output-stored", move |tx| {
            for (index, line) in all.iter().enumerate().filter(|(index, _)| !skipped.contains(index)) {
                at.store(index, Ordering::Relaxed);
                drivers::drive(tx, id, |driver, output| match line {
                    Line::Whole(line) => driver.receive(line, output),
                    Line::TooLong { head } => driver.receive_too_long(head, output),
                })?;
                drivers::hear(tx)?;
            }
            tx.store.change(id, |keeper: &mut Keeper| keeper.offset = offset)?;
            Ok(())
        });
        match stored.await {
            Err(error @ Error::Refused(_)) if !bad.contains(&reached.load(Ordering::Relaxed)) => {
                worker.setting.report("acting on an agent's line", &error);
                bad.push(reached.load(Ordering::Relaxed));
            }
            result => return result,
        }
    }
}

async fn bury(worker: &Worker, id: KeeperId, exit: Exit) -> Result<()> {
    let buried = worker.db.run("agent-exited", move |tx| {
        let happening = reports::exited(tx, id, &exit)?;
        super::advance(tx, id, KeeperState::Gone)?;
        for turn in tx.store.turns_on(id)? {
            match tx.store.find(turn.task) {
                Ok(Some(mut task)) => tasks::apply(tx, &mut task, happening.clone())?,
                Ok(None) | Err(agentbot_store::Error::Record { .. }) => {
                    tracing::error!("task {} is unreadable", turn.task)
                }
                Err(error) => return Err(error.into()),
            }
        }
        Ok(())
    });
    buried.await
}

fn remove(tx: &mut Tx, id: KeeperId) -> Result<()> {
    drivers::forget(tx, id);
    tx.store.remove::<Keeper>(id)?;
    tx.store.keepers()?.into_iter().for_each(|next| tx.wake(Job::Link(next.id)));
    Ok(())
}
