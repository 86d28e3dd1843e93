//! Agents' processes: one for each configured agent, started when first needed.

pub mod carry;
mod drivers;
mod link;
mod reports;

use std::collections::BTreeMap;
use std::path::Path;

use agentbot_model::{KeeperId, NativeCommand, Protocol};
use agentbot_profile::AgentConfig;
use agentbot_store::{Caller, Fact, Keeper, KeeperState, Phase, Task};
pub use drivers::{Drivers, finish, order};
use jiff::Timestamp;
pub use link::link;
use serde::{Deserialize, Serialize};

use crate::db::Tx;
use crate::error::Result;
use crate::jobs::Job;
use crate::worker::Worker;
use crate::{steps, tasks};

/// Each agent's own commands, as it last named them.
#[derive(Default, Serialize, Deserialize)]
struct NativeCommands(BTreeMap<String, Vec<NativeCommand>>);

impl Fact for NativeCommands {
    const NAME: &'static str = "native_commands";
}

pub fn native_commands(tx: &Tx, agent: &str) -> Result<Vec<NativeCommand>> {
    Ok(tx.store.fact::<NativeCommands>()?.0.remove(agent).unwrap_or_default())
}

pub fn is_up(tx: &Tx, agent: &str) -> bool {
    tx.store.keepers().is_ok_and(|keepers| keepers.iter().any(|keeper| serves(keeper, agent)))
}

fn serves(keeper: &Keeper, agent: &str) -> bool {
    keeper.agent == agent && keeper.state < KeeperState::Ending
}

/// The process that is to run this agent's next turn.
pub fn engage(tx: &mut Tx, agent: &AgentConfig) -> Result<KeeperId> {
    if let Some(keeper) = tx.store.keepers()?.into_iter().find(|keeper| serves(keeper, &agent.name)) {
        tx.store.save(&Keeper { idle_since: None, ..keeper })?;
        return Ok(keeper.id);
    }
    let keeper = tx.store.add(|id| Keeper {
        id,
        name: format!("k{:08x}", uuid::Uuid::new_v4().as_fields().0),
        agent: agent.name.clone(),
        protocol: agent.protocol,
        state: KeeperState::Serving,
        keeper_pid: None,
        child_pid: None,
        offset: 0,
        writes: 0,
        created_at: tx.now,
        idle_since: None,
    })?;
    drivers::start(tx, &keeper)?;
    Ok(keeper.id)
}

/// Has a process replaced at its next idle moment.
pub fn retire(tx: &mut Tx, keeper: KeeperId) -> Result<()> {
    advance(tx, keeper, KeeperState::Stale)?;
    review(tx, keeper)
}

/// A process only ever moves toward its end.
pub fn advance(tx: &mut Tx, keeper: KeeperId, state: KeeperState) -> Result<()> {
    tx.store.change(keeper, |keeper: &mut Keeper| keeper.state = keeper.state.max(state))?;
    tx.wake(Job::Link(keeper));
    Ok(())
}

/// Sees to a process that may just have become idle.
pub fn review(tx: &mut Tx, id: KeeperId) -> Result<()> {
    let keeper: Keeper = tx.store.get(id)?;
    if keeper.protocol == Protocol::AppServer {
        tx.wake(Job::Spools);
    }
    match (tx.store.count_turns_on(id)? + steps::waiting_on(tx, id)?.len(), keeper.state) {
        (0, KeeperState::Stale) => advance(tx, id, KeeperState::Ending),
        (0, KeeperState::Serving) => {
            tx.wake(Job::Timers);
            Ok(tx.store.save(&Keeper { idle_since: Some(tx.now), ..keeper })?)
        }
        (1.., KeeperState::Serving | KeeperState::Stale) if only_defiant_turns(tx, id)? => {
            advance(tx, id, KeeperState::Ending)
        }
        _ => Ok(()),
    }
}

/// Whether all its turns have ignored being stopped, so that ending it interrupts no other.
fn only_defiant_turns(tx: &Tx, keeper: KeeperId) -> Result<bool> {
    let turns = tx.store.turns_on(keeper)?;
    for turn in &turns {
        let run = tasks::read(tx, turn.task)?.ok().and_then(|task| task.work.run);
        if run.is_none_or(|run| run.phase != Phase::Stopping { escalate_at: None }) {
            return Ok(false);
        }
    }
    Ok(!turns.is_empty())
}

/// Ends the processes that have been idle long enough, and says when the next will have been.
pub fn end_idle(tx: &mut Tx) -> Result<Option<Timestamp>> {
    let mut times = Vec::new();
    for keeper in tx.store.keepers()?.into_iter().filter(|keeper| keeper.state == KeeperState::Serving) {
        match keeper.idle_since.and_then(|since| since.checked_add(tx.setting.config.idle_timeout).ok()) {
            Some(due) if due <= tx.now => advance(tx, keeper.id, KeeperState::Ending)?,
            due => times.extend(due),
        }
    }
    Ok(times.into_iter().min())
}

/// Who is at the other end of the control socket, given the processes that they descend from.
pub fn caller(tx: &Tx, lineage: &[u32], session: Option<&str>, cwd: &Path) -> Result<Caller> {
    let descends = |keeper: &Keeper| keeper.keeper_pid.is_some_and(|pid| lineage.contains(&pid));
    let Some(keeper) = tx.store.keepers()?.into_iter().find(descends) else { return crate::shell::caller(tx, lineage) };
    // Its tasks have their spools. A sandbox that lets sockets through must not let one pass for another.
    if keeper.protocol == Protocol::AppServer {
        return Ok(Caller::Agent(None));
    }
    let turns = tx.store.turns_on(keeper.id)?;
    let tasks: Vec<Task> = turns.iter().map(|turn| tx.store.get(turn.task)).collect::<agentbot_store::Result<_>>()?;
    let only = |test: &dyn Fn(&Task) -> bool| match tasks.iter().filter(|task| test(task)).collect::<Vec<_>>()[..] {
        [task] => Some(task.id),
        _ => None,
    };
    let named = only(&|task| session.is_some() && task.session_id() == session);
    Ok(Caller::Agent(named.or_else(|| only(&|task| cwd.starts_with(&task.cwd))).or_else(|| only(&|_| true))))
}

/// Ends keepers that the store does not know, as after it was replaced by a backup.
pub async fn sweep(worker: &Worker) -> Result<()> {
    let known = worker.db.run("read", |tx| {
        let shells = tx.store.open_shells()?.into_iter().filter_map(|shell| shell.keeper);
        Ok(tx.store.keepers()?.into_iter().map(|keeper| keeper.name).chain(shells).collect::<Vec<_>>())
    });
    let known = known.await?;
    for folder in std::fs::read_dir(worker.setting.profile.keepers()).into_iter().flatten().flatten() {
        if !known.iter().any(|name| folder.file_name() == **name) {
            tokio::spawn(async move { agentbot_keeper::remove(&folder.path()).await });
        }
    }
    Ok(())
}
