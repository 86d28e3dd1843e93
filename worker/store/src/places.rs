//! What is known of each conversation.

use agentbot_model::{Address, Conversation, MessageId, TaskId};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::records::{encode, record, seconds};
use crate::{Result, Store};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct PlaceId(u64);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Place {
    pub id: PlaceId,
    pub conversation: Conversation,
    pub private: bool,
    pub topic_root: Option<MessageId>,
    pub task: Option<TaskId>,
    pub previous_task: Option<TaskId>,
    /// The agent for new tasks, if one was chosen here.
    pub agent: Option<String>,
    /// Of a group, for its topics too: only messages that mention the bot are heard.
    pub muted: bool,
    /// Whether progress cards show only a status line. A topic that has not said follows its chat.
    pub quiet: Option<bool>,
    /// Whether it has ever had a task.
    pub used: bool,
    /// Of a group that we made: what its name has before and after the task's title.
    pub name_frame: Option<(String, String)>,
    pub active_at: Timestamp,
}
record!(Place, PlaceId, "places", synced: false);

impl Store {
    pub fn place(&self, conversation: &Conversation) -> Result<Option<Place>> {
        self.first("WHERE conversation = ?", [encode("places", conversation)?])
    }

    /// Changes a conversation's record, making it if there is none, and notes that it is in use.
    pub fn visit(&self, conversation: &Conversation, now: Timestamp, change: impl FnOnce(&mut Place)) -> Result<()> {
        let mut place = match self.place(conversation)? {
            Some(place) => place,
            None => self.add(|id| Place {
                id,
                conversation: conversation.clone(),
                private: false,
                topic_root: None,
                task: None,
                previous_task: None,
                agent: None,
                muted: false,
                quiet: None,
                used: false,
                name_frame: None,
                active_at: now,
            })?,
        };
        place.active_at = now;
        change(&mut place);
        self.save(&place)
    }

    pub fn address(&self, conversation: &Conversation, reply_to: Option<MessageId>) -> Result<Address> {
        let topic_root = self.place(conversation)?.and_then(|place| place.topic_root);
        Ok(Address { conversation: conversation.clone(), reply_to, topic_root })
    }

    /// The most recently used first.
    pub fn places_active_since(&self, since: Timestamp) -> Result<Vec<Place>> {
        self.select("WHERE active_at >= ? ORDER BY active_at DESC", [seconds(since)])
    }
}
