//! One command's keeper, from its start to its removal.

use std::time::Duration;

use agentbot_keeper::{self as keeper, Attached, Exit, ExitStatus, Line, Wiring};
use agentbot_model::control::ShellEnding;
use agentbot_model::{Failure, ShellId};
use agentbot_store::{Shell, Task};
use jiff::Timestamp;

use crate::db::Tx;
use crate::error::{Error, Result};
use crate::jobs::{Bell, Job};
use crate::processes::carry::{self, Due, Ledger};
use crate::worker::Worker;

/// Output that comes this close together shares a transaction.
const GATHER: Duration = Duration::from_millis(10);
/// Beyond this many bytes a command is slowed to `FLOOD_RATE` a second, to spare the disk and the processor.
const FLOOD: u64 = 16 << 20;
const FLOOD_RATE: f64 = 4e6;

pub async fn link(worker: &Worker, id: ShellId, mut bell: Bell) -> Result<()> {
    loop {
        let Some(shell) = worker.db.run("read", move |tx| Ok(tx.store.find::<Shell>(id)?)).await? else {
            return Ok(());
        };
        let Some(name) = &shell.keeper else { return Ok(()) };
        let folder = worker.setting.profile.keepers().join(name);
        if shell.ending.is_some() {
            keeper::remove(&folder).await?;
            return worker.db.run("shell-removed", move |tx| remove(tx, id)).await;
        }
        let exit = match keeper::attach(&folder, shell.offset).await? {
            Attached::Kept { hello, reader, writer } => {
                let ledger = ShellLedger { worker, id };
                let started = move |tx: &mut Tx| Ok(tx.store.change(id, |shell: &mut Shell| shell.started = true)?);
                worker.db.run("shell-attached", started).await?;
                ledger.forget(hello.written).await?;
                carry::carry(&ledger, hello.written, reader.uncut(), writer, &mut bell).await?
            }
            Attached::NeverStarted if shell.started || shell.cancelled || carry::is_overdue(shell.created_at) => {
                carry::abandoned(shell.created_at)
            }
            Attached::NeverStarted => match spawn(worker, &shell, name).await {
                Ok(()) => continue,
                Err(Error::Refused(failure)) => carry::not_started(failure.to_string()),
                Err(error) => return Err(error),
            },
        };
        // It is not called ended while part of it may still run.
        keeper::end(&folder).await?;
        worker.db.run("shell-ended", move |tx| conclude(tx, id, exit)).await?;
    }
}

async fn spawn(worker: &Worker, shell: &Shell, name: &str) -> Result<()> {
    let (setting, task) = (&worker.setting, shell.task);
    let task = worker.db.run("read", move |tx| Ok(task.and_then(|task| tx.store.get::<Task>(task).ok()))).await?;
    let (agent, bot) = (task.map(|task| task.agent), setting.carriers.iter().find_map(|carrier| (carrier.bot_id)()));
    let launch =
        setting.profile.launch_shell(&setting.config, &shell.line, agent.as_deref(), &setting.exe, bot.as_deref());
    tracing::info!("starting command {}", shell.id);
    carry::spawn(setting, name, launch, shell.cwd.clone(), Wiring::Terminal).await.map_err(Failure::into)
}

struct ShellLedger<'a> {
    worker: &'a Worker,
    id: ShellId,
}

impl ShellLedger<'_> {
    async fn shell(&self) -> Result<Shell> {
        let id = self.id;
        self.worker.db.run("read", move |tx| Ok(tx.store.get(id)?)).await
    }
}

impl Ledger for ShellLedger<'_> {
    async fn due(&self, written: u64) -> Result<Due> {
        let shell = self.shell().await?;
        let input = shell.input.into_iter().filter(|(number, _)| *number > written);
        Ok(Due { writes: input.map(|(number, text)| (number, text.into_bytes())).collect(), kill: shell.cancelled })
    }

    async fn forget(&self, written: u64) -> Result<()> {
        let (id, forget) = (self.id, move |shell: &mut Shell| shell.input.retain(|(number, _)| *number > written));
        self.worker.db.run("writes-forgotten", move |tx| Ok(tx.store.change(id, forget).map(drop)?)).await
    }

    /// Commits the text, the screen and the offset together.
    async fn store(&self, pieces: Vec<Line>, offset: u64) -> Result<()> {
        let Shell { id, mut screen, offset: before, cancelled, .. } = self.shell().await?;
        let setting = self.worker.setting.clone();
        // A flood must hold up neither the store's thread nor the jobs'.
        let drawn = tokio::task::spawn_blocking(move || {
            let bytes = pieces.iter().map(|(Line::Whole(bytes) | Line::TooLong { head: bytes })| bytes);
            let text: String = bytes.map(|bytes| screen.feed(bytes, &setting.config.secrets)).collect();
            (screen, text)
        });
        let (screen, text) = drawn.await.map_err(Error::bug)?;
        let stored = self.worker.db.run("shell-output-stored", move |tx| {
            tx.wake(Job::ShellCard(id));
            tx.announce();
            Ok(tx.store.append_shell_text(&mut Shell { screen, offset, ..tx.store.get(id)? }, &text)?)
        });
        stored.await?;
        let flooded = if cancelled || offset < FLOOD { 0 } else { offset.saturating_sub(before) };
        tokio::time::sleep(GATHER + Duration::from_secs_f64(flooded as f64 / FLOOD_RATE)).await;
        Ok(())
    }
}

fn conclude(tx: &mut Tx, id: ShellId, exit: Exit) -> Result<()> {
    let mut shell: Shell = tx.store.get(id)?;
    let ending = match exit.status {
        // It was done before it could be cancelled.
        ExitStatus::Code(0) => ShellEnding::Code(0),
        _ if shell.cancelled => ShellEnding::Cancelled,
        ExitStatus::Code(code) => ShellEnding::Code(code),
        ExitStatus::Signal(signal) => ShellEnding::Signal(signal),
        ExitStatus::NotStarted(cause) => ShellEnding::NotStarted(tx.setting.masked(&cause)),
        ExitStatus::Unknown => ShellEnding::CutOff,
    };
    let secrets = &tx.setting.config.secrets;
    let rest = match ending {
        ShellEnding::Code(_) => shell.screen.finish(secrets),
        // It may have been in the middle of a secret.
        _ => std::mem::take(&mut shell.screen).unfinished(secrets),
    };
    tx.store.append_shell_text(&mut shell, &rest)?;
    let ended_at = Timestamp::try_from(exit.last_alive).unwrap_or(tx.now).max(shell.created_at);
    super::wake(tx, &shell);
    Ok(tx.store.save(&Shell { ending: Some(ending), ended_at: Some(ended_at), input: Vec::new(), ..shell })?)
}

fn remove(tx: &mut Tx, id: ShellId) -> Result<()> {
    tx.store.change(id, |shell: &mut Shell| shell.keeper = None)?;
    super::forget_old(tx)
}
