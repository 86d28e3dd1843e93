//! Each process's protocol state, stored in the transaction that changes it.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, VecDeque};

use agentbot_agents::{Driver, Order, Output, Report};
use agentbot_model::{Finding, KeeperId, StepId, TurnId};
use agentbot_store::{Got, Keeper};

use super::{NativeCommands, reports};
use crate::db::Tx;
use crate::error::{Error, Result};
use crate::jobs::Job;
use crate::steps;

/// Saves parsing the state for each line. It is thrown away when a transaction is rolled back.
#[derive(Default)]
pub struct Drivers {
    loaded: HashMap<KeeperId, Loaded>,
    /// Not yet acted on, since the task that gave the order may be in the middle of a decision.
    reports: VecDeque<(KeeperId, TurnId, Report)>,
    findings: Vec<(StepId, Finding)>,
}

struct Loaded {
    driver: Driver,
    stored: String,
    used: bool,
}

pub fn start(tx: &mut Tx, keeper: &Keeper) -> Result<()> {
    let mut output = Output::default();
    let driver = Driver::start(keeper.protocol, &mut output);
    tx.drivers.loaded.insert(keeper.id, Loaded { driver, stored: String::new(), used: true });
    take(tx, keeper.id, output)
}

pub fn order(tx: &mut Tx, keeper: KeeperId, order: Order) -> Result<()> {
    drive(tx, keeper, |driver, output| driver.order(order, output))
}

pub fn drive<T>(tx: &mut Tx, keeper: KeeperId, step: impl FnOnce(&mut Driver, &mut Output) -> T) -> Result<T> {
    let loaded = match tx.drivers.loaded.entry(keeper) {
        Entry::Occupied(entry) => entry.into_mut(),
        Entry::Vacant(entry) => {
            let stored = tx.store.driver(keeper)?.unwrap_or_default();
            let driver = serde_json::from_str(&stored).map_err(|_| Error::bug("unreadable protocol state"))?;
            entry.insert(Loaded { driver, stored, used: false })
        }
    };
    loaded.used = true;
    let mut output = Output::default();
    let value = step(&mut loaded.driver, &mut output);
    take(tx, keeper, output).map(|()| value)
}

pub fn forget(tx: &mut Tx, keeper: KeeperId) {
    tx.drivers.loaded.remove(&keeper);
}

/// Acts on what the drivers have reported so far.
pub fn hear(tx: &mut Tx) -> Result<()> {
    while let Some((keeper, turn, report)) = tx.drivers.reports.pop_front() {
        reports::act(tx, keeper, turn, report)?;
    }
    let findings = std::mem::take(&mut tx.drivers.findings);
    findings.into_iter().try_for_each(|(step, finding)| steps::resolve(tx, step, Got::Finding(finding)))
}

/// The last step of every transaction.
pub fn finish(tx: &mut Tx) -> Result<()> {
    hear(tx)?;
    for (keeper, loaded) in tx.drivers.loaded.iter_mut().filter(|(_, loaded)| loaded.used) {
        let state = serde_json::to_string(&loaded.driver).map_err(Error::bug)?;
        if state != loaded.stored {
            tx.store.save_driver(*keeper, &state)?;
        }
        (loaded.stored, loaded.used) = (state, false);
    }
    Ok(())
}

fn take(tx: &mut Tx, keeper: KeeperId, output: Output) -> Result<()> {
    if !output.writes.is_empty() {
        tx.store.add_writes(keeper, &output.writes)?;
        tx.wake(Job::Link(keeper));
    }
    if let Some(commands) = output.commands {
        let agent = tx.store.get::<Keeper>(keeper)?.agent;
        tx.store.change_fact(|NativeCommands(known)| known.insert(agent, commands))?;
    }
    tx.drivers.findings.extend(output.findings);
    tx.drivers.reports.extend(output.reports.into_iter().map(|(turn, report)| (keeper, turn, report)));
    Ok(())
}
