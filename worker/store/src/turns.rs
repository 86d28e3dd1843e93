//! Turns. What happened in one is in the journal.

use agentbot_model::control::TurnStatus;
use agentbot_model::{Address, InboxId, KeeperId, PermissionMode, Position, TaskId, TurnId};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::records::{record, seconds};
use crate::{Result, Store};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    pub id: TurnId,
    pub task: TaskId,
    /// The event whose prompt began it.
    pub origin: Option<InboxId>,
    /// The beginning of its prompt.
    pub title: String,
    /// The turn before it in the agent's conversation.
    pub parent: Option<TurnId>,
    /// The agent's conversation, and where in it to fork so as to end with this turn.
    pub session: Option<String>,
    pub mark: Option<String>,
    /// Of a turn that ran elsewhere, only this is known.
    pub summary: Option<Summary>,
    /// The task's mode when it began. A wider one applies only from the next turn.
    pub mode: PermissionMode,
    /// Where its card, approvals and answer go.
    pub address: Address,
    /// The process that is working on it now.
    pub keeper: Option<KeeperId>,
    pub status: TurnStatus,
    /// Its entries come after this position.
    pub after: Position,
    /// The same for its latest attempt, in which an agent may use earlier item ids again.
    pub attempt_after: Position,
    /// Whether its card has yet to show how it ended.
    pub card_open: bool,
    pub wake_at: Option<Timestamp>,
    pub started_at: Timestamp,
    pub ended_at: Option<Timestamp>,
}
record!(Turn, TurnId, "turns", synced: false);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub prompt: String,
    pub answer: String,
}

impl Store {
    /// Newest first.
    pub fn turns_of(&self, task: TaskId) -> Result<Vec<Turn>> {
        self.select("WHERE task = ? ORDER BY id DESC", [task.0])
    }

    /// The task that has or had this conversation of an agent's.
    pub fn task_of_session(&self, session: &str) -> Result<Option<TaskId>> {
        let sql = "SELECT id FROM tasks WHERE session = ?1 UNION ALL SELECT task FROM turns WHERE session = ?1";
        Ok(self.value(sql, [session])?.map(TaskId))
    }

    pub fn running_turns(&self) -> Result<Vec<Turn>> {
        self.select("WHERE status = 'running' ORDER BY id", [])
    }

    pub fn turns_on(&self, keeper: KeeperId) -> Result<Vec<Turn>> {
        self.select("WHERE keeper = ?", [keeper.0])
    }

    /// Its place among its task's turns, from 1.
    pub fn number_of(&self, turn: &Turn) -> Result<u64> {
        Ok(self
            .value("SELECT count(*) + 1 FROM turns WHERE task = ? AND id < ?", [turn.task.0, turn.id.0])?
            .unwrap_or(1))
    }

    pub fn count_turns_on(&self, keeper: KeeperId) -> Result<usize> {
        Ok(self.value("SELECT count(*) FROM turns WHERE keeper = ?", [keeper.0])?.unwrap_or(0))
    }

    pub fn turns_with_open_cards(&self) -> Result<Vec<Turn>> {
        self.select("WHERE card_open", [])
    }

    pub fn turns_due(&self, now: Timestamp) -> Result<Vec<Turn>> {
        self.select("WHERE wake_at <= ?", [seconds(now)])
    }

    pub fn next_turn_wake(&self) -> Result<Option<Timestamp>> {
        Ok(self.first::<Turn>("WHERE wake_at IS NOT NULL ORDER BY wake_at", [])?.and_then(|turn| turn.wake_at))
    }
}
