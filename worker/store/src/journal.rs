//! The turn journal: every event of every turn, and what terminals are told, in one order.

use agentbot_model::control::{Content, Entry, Scope};
use agentbot_model::{Conversation, Position, TaskId, Transcript, TurnEvent, TurnId, View};
use jiff::Timestamp;
use rusqlite::Params;

use crate::records::{encode, readable};
use crate::{Result, Store};

const TABLE: &str = "journal";
/// How many entries one read gives.
const PAGE: usize = 512;

impl Store {
    /// An event that comes after its turn has ended is dropped.
    pub fn append_event(&self, turn: TurnId, at: Timestamp, event: TurnEvent) -> Result<()> {
        let item = event.item().map(str::to_owned);
        self.execute(
            "INSERT INTO journal (at, conversation, task, turn, item, body)
             SELECT ?, conversation, task, id, ?, ? FROM turns WHERE id = ? AND status = 'running'",
            (at.as_millisecond(), item, encode(TABLE, &Content::Event(event))?, turn.0),
        )?;
        Ok(())
    }

    pub fn append_message(
        &self,
        conversation: &Conversation,
        task: Option<TaskId>,
        turn: Option<TurnId>,
        at: Timestamp,
        view: View,
    ) -> Result<()> {
        let (task, turn) = (task.map(|task| task.0), turn.map(|turn| turn.0));
        self.execute(
            "INSERT INTO journal (at, conversation, task, turn, body) VALUES (?, ?, ?, ?, ?)",
            (at.as_millisecond(), encode(TABLE, conversation)?, task, turn, encode(TABLE, &Content::Message(view))?),
        )?;
        Ok(())
    }

    pub fn journal_end(&self) -> Result<Position> {
        self.last_id(TABLE).map(Position)
    }

    /// The next entries in a scope. There may be more unless none come.
    pub fn entries(&self, scope: &Scope, after: Position) -> Result<Vec<Entry>> {
        match scope {
            Scope::Conversation(of) => self.page("AND conversation = ?", (after.0, encode(TABLE, of)?)),
            Scope::Task(task) => self.page("AND task = ?", (after.0, task.0)),
            Scope::Everything => self.page("", [after.0]),
        }
    }

    /// Applies a turn's events after `cursor`, which it moves to the last of them.
    pub fn fold_turn(
        &self,
        turn: TurnId,
        cursor: &mut Position,
        mut apply: impl FnMut(TurnEvent, Timestamp),
    ) -> Result<()> {
        loop {
            let entries = self.page("AND turn = ?", (cursor.0, turn.0))?;
            let more = entries.len() == PAGE;
            for entry in entries {
                *cursor = entry.position;
                if let Content::Event(event) = entry.content {
                    apply(event, entry.at);
                }
            }
            if !more {
                return Ok(());
            }
        }
    }

    pub fn transcript(&self, turn: TurnId) -> Result<Transcript> {
        let mut transcript = Transcript::default();
        self.fold_turn(turn, &mut Position(0), |event, at| {
            transcript.apply_at(event, at);
        })?;
        Ok(transcript)
    }

    /// The events of one message or tool call.
    pub fn item_events(&self, turn: TurnId, item: &str, after: Position) -> Result<Vec<TurnEvent>> {
        let contents = self.decoded(
            TABLE,
            "SELECT body FROM journal INDEXED BY journal_item
             WHERE turn = ? AND item = ? AND position > ? ORDER BY position",
            (turn.0, item, after.0),
        )?;
        let events = contents.into_iter().filter_map(|content| match content {
            Content::Event(event) => Some(event),
            Content::Message(_) => None,
        });
        Ok(events.collect())
    }

    /// Whether an agent has ever said or done anything in the task.
    pub fn agent_has_worked_on(&self, task: TaskId) -> Result<bool> {
        let found: Option<u8> = self.value(
            "SELECT 1 FROM turns JOIN journal ON journal.turn = turns.id WHERE turns.task = ? AND item IS NOT NULL",
            [task.0],
        )?;
        Ok(found.is_some())
    }

    pub fn journal_bytes(&self, task: TaskId) -> Result<u64> {
        let sql =
            "SELECT sum(octet_length(journal.body)) FROM turns JOIN journal ON turn = turns.id WHERE turns.task = ?";
        Ok(self.value(sql, [task.0])?.unwrap_or(0))
    }

    fn page(&self, filter: &str, params: impl Params) -> Result<Vec<Entry>> {
        let mut statement = self.db.prepare_cached(&format!(
            "SELECT position, at, task, turn, body FROM journal WHERE position > ? {filter} ORDER BY position"
        ))?;
        let rows = statement.query_map(params, |row| {
            let Some(content) = readable(TABLE, row.get_ref(4)?.as_str()?) else { return Ok(None) };
            Ok(Some(Entry {
                position: Position(row.get(0)?),
                at: Timestamp::from_millisecond(row.get(1)?).unwrap_or_default(),
                task: row.get::<_, Option<u64>>(2)?.map(TaskId),
                turn: row.get::<_, Option<u64>>(3)?.map(TurnId),
                content,
            }))
        })?;
        Ok(rows.filter_map(rusqlite::Result::transpose).take(PAGE).collect::<rusqlite::Result<_>>()?)
    }
}
