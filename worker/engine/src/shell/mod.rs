//! Shell commands: each on a terminal, under a keeper of its own.

mod card;
mod link;
mod output;

use agentbot_model::InboxId;
use agentbot_store::{Caller, Shell};
pub use card::{follow, state};
use jiff::SignedDuration;
pub use link::link;
pub use output::{Ends, wait_for_output, whole_output};

use crate::db::Tx;
use crate::error::Result;
use crate::jobs::Job;

/// How long a command and its output are kept after it has ended, and how many are.
const KEPT_FOR: SignedDuration = SignedDuration::from_hours(7 * 24);
const MOST_KEPT: usize = 50;

pub fn wake(tx: &mut Tx, shell: &Shell) {
    tx.wake(Job::Shell(shell.id));
    tx.wake(Job::ShellCard(shell.id));
    tx.announce();
}

pub fn wake_all(tx: &mut Tx) -> Result<()> {
    tx.store.open_shells()?.iter().for_each(|shell| wake(tx, shell));
    Ok(())
}

/// Wakes the card of the command that this event started, if it started one.
pub fn wake_card(tx: &mut Tx, origin: Option<InboxId>) -> Result<()> {
    let shells = tx.store.open_shells()?;
    shells.iter().filter(|shell| Some(shell.origin) == origin).for_each(|shell| tx.wake(Job::ShellCard(shell.id)));
    Ok(())
}

pub fn cancel(tx: &mut Tx, mut shell: Shell) -> Result<()> {
    shell.cancelled = true;
    shell.input.clear();
    wake(tx, &shell);
    Ok(tx.store.save(&shell)?)
}

pub fn cancel_all(tx: &mut Tx) -> Result<()> {
    tx.store.running_shells()?.into_iter().try_for_each(|shell| cancel(tx, shell))
}

pub fn forget_old(tx: &Tx) -> Result<()> {
    Ok(tx.store.forget_shells(tx.now - KEPT_FOR, MOST_KEPT)?)
}

/// Who a client is that descends from a command: the owner, unless an agent asked for that command.
pub fn caller(tx: &Tx, lineage: &[u32]) -> Result<Caller> {
    for shell in tx.store.running_shells()? {
        let task = match shell.caller {
            Caller::Owner | Caller::Collaborator(_) => continue,
            Caller::Agent(task) => task,
            Caller::AllowedAgent(task) => Some(task),
        };
        // The command may call before the worker has attached to its keeper, so the store would not know.
        let folder = tx.setting.profile.keepers().join(shell.keeper.unwrap_or_default());
        if agentbot_keeper::pid(&folder)?.is_some_and(|pid| lineage.contains(&pid)) {
            return Ok(Caller::Agent(task));
        }
    }
    Ok(Caller::Owner)
}
