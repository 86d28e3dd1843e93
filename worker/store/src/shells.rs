//! Shell commands and their output.

use std::path::PathBuf;

use agentbot_model::control::ShellEnding;
use agentbot_model::{Address, Conversation, InboxId, Screen, ShellId, TaskId};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::records::{encode, record, seconds};
use crate::{Caller, Record, Result, Store};

/// How many bytes are kept of the beginning of an output, and of its end.
const HEAD: u64 = 2 << 20;
const TAIL: u64 = 1 << 20;
const PIECE: usize = 32 << 10;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Shell {
    pub id: ShellId,
    pub origin: InboxId,
    pub caller: Caller,
    pub conversation: Conversation,
    pub task: Option<TaskId>,
    pub line: String,
    pub cwd: PathBuf,
    /// The name of its keeper's folder and socket, until they are removed.
    pub keeper: Option<String>,
    /// Where it is shown, until its end has been. None for a terminal that follows it.
    pub card: Option<Address>,
    pub created_at: Timestamp,
    /// A keeper has been seen to have it.
    pub started: bool,
    pub cancelled: bool,
    /// The numbered input that the keeper has yet to take.
    pub input: Vec<(u64, String)>,
    /// The number of the last input.
    pub inputs: u64,
    /// How much of the keeper's output is in `screen` and the saved text.
    pub offset: u64,
    pub screen: Screen,
    /// Of the text, with what is no longer kept.
    pub length: u64,
    pub ending: Option<ShellEnding>,
    pub ended_at: Option<Timestamp>,
}
record!(Shell, ShellId, "shells", synced: true);

impl Store {
    /// Those that have a keeper or a card to attend to, oldest first.
    pub fn open_shells(&self) -> Result<Vec<Shell>> {
        self.select("WHERE open ORDER BY id", [])
    }

    pub fn running_shells(&self) -> Result<Vec<Shell>> {
        self.select("WHERE open AND ended_at IS NULL ORDER BY id", [])
    }

    pub fn last_shell(&self, conversation: &Conversation) -> Result<Option<Shell>> {
        self.first("WHERE body -> '$.conversation' = ? ORDER BY id DESC", [encode(Shell::TABLE, conversation)?])
    }

    /// Adds text, drops the middle of a long output, and saves the record. Like the journal, it needs no sync.
    pub fn append_shell_text(&self, shell: &mut Shell, mut text: &str) -> Result<()> {
        while !text.is_empty() {
            let (piece, rest) = text.split_at(text.floor_char_boundary(PIECE));
            shell.length += piece.len() as u64;
            self.execute("INSERT INTO shell_text VALUES (?, ?, ?)", (shell.id.0, shell.length, piece))?;
            text = rest;
        }
        let middle = (shell.id.0, HEAD + PIECE as u64, shell.length.saturating_sub(TAIL));
        self.execute("DELETE FROM shell_text WHERE shell = ? AND until > ? AND until <= ?", middle)?;
        self.execute("UPDATE shells SET body = ? WHERE id = ?", (encode(Shell::TABLE, shell)?, shell.id.0))?;
        Ok(())
    }

    /// Up to `most` bytes of unbroken text, from the first that is kept at or after `from`, and where that is.
    pub fn shell_text(&self, shell: ShellId, from: u64, most: usize) -> Result<(u64, String)> {
        let mut statement = self
            .db
            .prepare_cached("SELECT until, text FROM shell_text WHERE shell = ? AND until > ? ORDER BY until")?;
        let (mut start, mut text) = (from, String::new());
        let pieces = statement.query_map((shell.0, from.min(i64::MAX as u64)), |row| Ok((row.get(0)?, row.get(1)?)))?;
        for piece in pieces {
            let (until, piece): (u64, String) = piece?;
            let begins = until.saturating_sub(piece.len() as u64);
            let piece = &piece[piece.ceil_char_boundary(from.saturating_sub(begins) as usize)..];
            if text.is_empty() {
                start = until.saturating_sub(piece.len() as u64);
            } else if text.len() >= most || begins != start + text.len() as u64 {
                break;
            }
            text.push_str(piece);
        }
        text.truncate(text.floor_char_boundary(most));
        Ok((start, text))
    }

    /// Of those that are done with, keeps the `most` that ended last, and none that ended `before`.
    pub fn forget_shells(&self, before: Timestamp, most: usize) -> Result<()> {
        self.execute(
            "DELETE FROM shells WHERE NOT open AND id NOT IN
             (SELECT id FROM shells WHERE ended_at >= ? ORDER BY ended_at DESC LIMIT ?)",
            (seconds(before), most),
        )?;
        Ok(())
    }
}
