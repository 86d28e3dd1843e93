//! Messages, clicks and requests, stored before they are acknowledged.

use std::path::PathBuf;

use agentbot_model::control::Reply;
use agentbot_model::{Click, Conversation, Failure, InboxId, Invocation, Message, MessageId, TaskId, TurnId};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::records::{encode, record, seconds};
use crate::{Result, Store};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Event {
    pub id: InboxId,
    /// The same for every delivery of one event.
    pub key: String,
    /// The same for a message that a platform repeats under a new id.
    pub twin: Option<String>,
    pub conversation: Conversation,
    pub caller: Caller,
    pub input: Input,
    pub received_at: Timestamp,
    pub state: EventState,
    /// How often handling it has begun. It rises only if the worker dies meanwhile.
    pub attempts: u32,
    pub result: Option<std::result::Result<Reply, Failure>>,
    /// The task that its command is about, fixed once that waits for a step.
    pub pinned: Option<TaskId>,
    /// Where its prompt went.
    pub task: Option<TaskId>,
    pub turn: Option<TurnId>,
}
record!(Event, InboxId, "inbox", synced: true);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Caller {
    Owner,
    Collaborator(String),
    /// With its task, if that could be told.
    Agent(Option<TaskId>),
    /// The agent of this task, for one command that the owner has allowed.
    AllowedAgent(TaskId),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Input {
    Message(Message),
    Click(Click),
    /// Typed in the console.
    Line {
        text: String,
        cwd: PathBuf,
    },
    /// Sent by the CLI.
    Request {
        invocation: Invocation,
        cwd: PathBuf,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EventState {
    Pending,
    /// It came too long after it was sent, and waits for Run or Discard.
    Late,
    /// Its command waits for a step.
    Waiting,
    /// It was late or waiting, and is now to run.
    Released,
    /// It may be a mistyped command, and waits for Send anyway.
    Doubted,
    Handled,
    /// It was not meant for the bot. Its text is not kept.
    Ignored,
    Discarded,
    Recalled,
}

impl Event {
    pub fn message(&self) -> Option<&Message> {
        match &self.input {
            Input::Message(message) => Some(message),
            Input::Click(_) | Input::Line { .. } | Input::Request { .. } => None,
        }
    }

    /// What a person typed, or the prompt that a script sent.
    pub fn text(&self) -> Option<&str> {
        match &self.input {
            Input::Message(Message { text, .. }) | Input::Line { text, .. } => Some(text),
            Input::Request { invocation, .. } => invocation.command.prompt(),
            Input::Click(_) => None,
        }
    }
}

impl Store {
    pub fn event_like(&self, key: &str, twin: Option<&str>) -> Result<Option<Event>> {
        self.first("WHERE key = ? OR twin = ?", (key, twin))
    }

    pub fn event_of_message(&self, message: &MessageId) -> Result<Option<Event>> {
        self.first("WHERE message = ?", [&message.0])
    }

    /// Oldest first.
    pub fn open_events(&self, conversation: &Conversation) -> Result<Vec<Event>> {
        self.select(
            "INDEXED BY inbox_state WHERE state IN ('pending', 'waiting', 'released') AND conversation = ? ORDER BY id LIMIT 64",
            [encode("inbox", conversation)?],
        )
    }

    pub fn unhandled_events(&self) -> Result<Vec<Event>> {
        self.select("WHERE state IN ('pending', 'released') ORDER BY id", [])
    }

    /// Oldest first.
    pub fn events_in_state(&self, conversation: &Conversation, state: EventState) -> Result<Vec<Event>> {
        self.select(
            "WHERE state = (? ->> '$') AND conversation = ? ORDER BY id",
            [encode("inbox", &state)?, encode("inbox", conversation)?],
        )
    }

    /// Newest first, in one conversation or in all.
    pub fn recent_events(&self, conversation: Option<&Conversation>, most: usize) -> Result<Vec<Event>> {
        match conversation {
            Some(of) => self.select("WHERE conversation = ? ORDER BY id DESC LIMIT ?", (encode("inbox", of)?, most)),
            None => self.select("ORDER BY id DESC LIMIT ?", [most]),
        }
    }

    /// Counts an attempt. This needs no sync: it is there for a crash of the worker.
    pub fn count_attempt(&self, event: &Event, attempts: u32) -> Result<()> {
        self.execute("UPDATE inbox SET body = json_set(body, '$.attempts', ?) WHERE id = ?", (attempts, event.id.0))?;
        Ok(())
    }

    pub fn forget_events(&self, before: Timestamp) -> Result<()> {
        self.execute(
            "DELETE FROM inbox WHERE state IN ('handled', 'doubted', 'ignored', 'discarded', 'recalled') AND received_at < ?",
            [seconds(before)],
        )?;
        Ok(())
    }
}
