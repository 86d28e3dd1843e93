//! Agents' processes: their keepers, protocol state and unwritten input.

use agentbot_model::{KeeperId, Protocol};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::records::record;
use crate::{Result, Store};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Keeper {
    pub id: KeeperId,
    /// Of its folder and socket.
    pub name: String,
    pub agent: String,
    pub protocol: Protocol,
    pub state: KeeperState,
    pub keeper_pid: Option<u32>,
    pub child_pid: Option<u32>,
    /// How much of the child's output is in the journal.
    pub offset: u64,
    /// The number of the last write.
    pub writes: u64,
    pub created_at: Timestamp,
    pub idle_since: Option<Timestamp>,
}
record!(Keeper, KeeperId, "keepers", synced: false);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum KeeperState {
    Serving,
    /// It serves until its next idle moment.
    Stale,
    /// It is to be killed.
    Ending,
    /// Its exit has been acted on, and only its folder is left.
    Gone,
}

impl Store {
    /// Oldest first.
    pub fn keepers(&self) -> Result<Vec<Keeper>> {
        self.select("ORDER BY id", [])
    }

    pub fn driver(&self, keeper: KeeperId) -> Result<Option<String>> {
        self.value("SELECT state FROM drivers WHERE keeper = ?", [keeper.0])
    }

    pub fn save_driver(&self, keeper: KeeperId, state: &str) -> Result<()> {
        self.execute("REPLACE INTO drivers VALUES (?, ?)", (keeper.0, state))?;
        Ok(())
    }

    /// Numbers and stores input for a keeper's child.
    pub fn add_writes(&self, keeper: KeeperId, writes: &[Vec<u8>]) -> Result<()> {
        let mut keeper: Keeper = self.get(keeper)?;
        for bytes in writes {
            keeper.writes += 1;
            self.execute("INSERT INTO writes VALUES (?, ?, ?)", (keeper.id.0, keeper.writes, bytes))?;
        }
        self.unsynced.set(true);
        self.save(&keeper)
    }

    pub fn writes_after(&self, keeper: KeeperId, number: u64) -> Result<Vec<(u64, Vec<u8>)>> {
        let mut statement = self
            .db
            .prepare_cached("SELECT number, bytes FROM writes WHERE keeper = ? AND number > ? ORDER BY number")?;
        let rows = statement.query_map((keeper.0, number), |row| Ok((row.get(0)?, row.get(1)?)))?;
        Ok(rows.collect::<rusqlite::Result<_>>()?)
    }

    pub fn forget_writes(&self, keeper: KeeperId, through: u64) -> Result<()> {
        self.execute("DELETE FROM writes WHERE keeper = ? AND number <= ?", (keeper.0, through))?;
        Ok(())
    }
}
