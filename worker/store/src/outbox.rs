//! What is to be sent to a chat, kept until the platform has it.

use std::path::PathBuf;

use agentbot_model::{Address, Conversation, Form, InboxId, Mark, MessageId, OutboxId, TurnId, View};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::records::{encode, record, seconds};
use crate::{Result, Store};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Item {
    pub id: OutboxId,
    /// Derived from its cause, so that one cause makes one item.
    pub key: String,
    pub lane: Lane,
    pub payload: Payload,
    /// The key of an item that must be settled first.
    pub after: Option<String>,
    pub origin: Option<InboxId>,
    pub turn: Option<TurnId>,
    pub state: ItemState,
    /// The platform's id for what was sent.
    pub receipt: Option<String>,
    /// When the first attempt began that may have succeeded unknown to us.
    pub doubt_since: Option<Timestamp>,
    /// Why the last attempt failed.
    pub error: Option<String>,
    pub created_at: Timestamp,
    /// When an edit of this card was last stored.
    pub redrawn_at: Option<Timestamp>,
}
record!(Item, OutboxId, "outbox", synced: true);

/// Items of one lane are sent in order.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Lane {
    pub conversation: Conversation,
    /// Reactions and edits travel apart, so that they never hold up a message.
    pub side: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Payload {
    Post(Post),
    /// `copy` is ours, and is deleted once it has been sent.
    File {
        to: Address,
        name: String,
        copy: PathBuf,
        /// Shown in the chat, not attached.
        #[serde(default)]
        image: bool,
    },
    /// Of the card that `after` names.
    Edit(View),
    Mark {
        message: MessageId,
        mark: Mark,
    },
    /// Of the mark that was stored under the key `of`.
    Unmark {
        message: MessageId,
        of: String,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Post {
    pub to: Address,
    pub view: View,
    pub form: Form,
    pub purpose: Purpose,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    Card,
    Approval,
    /// A turn's answer, or why it has none.
    Answer,
    /// What a command says.
    Reply,
    Notice,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ItemState {
    Pending,
    Sent,
    /// The platform refused it for good, and somebody should know.
    SetAside,
    /// It does not matter any more.
    Dropped,
}

impl Item {
    /// The platform's idempotency key. The time keeps it apart from a key of an earlier database.
    pub fn platform_key(&self) -> String {
        format!("{}@{}", self.key, self.created_at)
    }

    pub fn post(&self) -> Option<&Post> {
        match &self.payload {
            Payload::Post(post) => Some(post),
            Payload::File { .. } | Payload::Edit(_) | Payload::Mark { .. } | Payload::Unmark { .. } => None,
        }
    }

    /// Its message, if it was sent as a card and so can be updated.
    pub fn card(&self) -> Option<MessageId> {
        self.post().filter(|post| post.form == Form::Card).and(self.receipt.clone()).map(MessageId)
    }
}

impl Store {
    pub fn item(&self, key: &str) -> Result<Option<Item>> {
        self.first("WHERE key = ?", [key])
    }

    pub fn item_sent_as(&self, message: &MessageId) -> Result<Option<Item>> {
        self.first("WHERE receipt = ?", [&message.0])
    }

    /// The oldest, except that edits pass reactions, which only decorate.
    pub fn next_item(&self, lane: &Lane) -> Result<Option<Item>> {
        let edits_first = if lane.side { "body -> '$.payload.edit' IS NULL," } else { "" };
        self.first(
            &format!("WHERE state = 'pending' AND lane = ? ORDER BY {edits_first} id"),
            [encode("outbox", lane)?],
        )
    }

    /// The oldest reply to a command behind an item.
    pub fn next_reply(&self, behind: &Item) -> Result<Option<Item>> {
        self.first(
            "WHERE state = 'pending' AND lane = ? AND id > ? AND body ->> '$.payload.post.purpose' = 'reply' ORDER BY id",
            (encode("outbox", &behind.lane)?, behind.id.0),
        )
    }

    pub fn pending_lanes(&self) -> Result<Vec<Lane>> {
        self.decoded("outbox", "SELECT DISTINCT lane FROM outbox WHERE state = 'pending'", [])
    }

    /// What an event caused, itself or through the turn that took its prompt.
    pub fn items_from(&self, origin: Option<InboxId>, turn: Option<TurnId>) -> Result<Vec<Item>> {
        self.select("WHERE origin = ? OR turn = ? ORDER BY id", (origin.map(|id| id.0), turn.map(|id| id.0)))
    }

    /// Counts messages, and leaves out reactions and edits.
    pub fn count_posts(&self, state: ItemState) -> Result<usize> {
        let sql = "SELECT count(*) FROM outbox WHERE state = (? ->> '$') AND NOT lane ->> '$.side'";
        Ok(self.value(sql, [encode("outbox", &state)?])?.unwrap_or(0))
    }

    pub fn last_edit_of(&self, key: &str) -> Result<Option<Item>> {
        self.first("WHERE body ->> '$.after' = ? AND body -> '$.payload.edit' IS NOT NULL ORDER BY id DESC", [key])
    }

    /// Only the newest state of a card is worth a call.
    pub fn drop_edits_of(&self, key: &str) -> Result<()> {
        self.execute(
            "DELETE FROM outbox WHERE state = 'pending' AND body ->> '$.after' = ? AND body -> '$.payload.edit' IS NOT NULL",
            [key],
        )?;
        Ok(())
    }

    pub fn forget_items(&self, before: Timestamp) -> Result<()> {
        self.execute("DELETE FROM outbox WHERE state IN ('sent', 'dropped') AND created_at < ?", [seconds(before)])?;
        Ok(())
    }
}
