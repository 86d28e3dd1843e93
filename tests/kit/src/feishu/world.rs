//! Everything that the fake knows.

use std::collections::{BTreeMap, HashMap};
use std::time::{Instant, SystemTime};

use serde_json::{Value, json};

use super::content::Version;
use super::faults::Faults;
use super::groups::Group;
use super::link::Link;
use super::uploads::Upload;
use super::{BOT, Call, OTHER_BOT, OWNER, Rules, STRANGER};

#[derive(Default)]
pub(super) struct World {
    pub address: String,
    pub app_id: String,
    pub rules: Rules,
    pub faults: Faults,
    pub link: Link,
    pub chats: HashMap<String, Mode>,
    pub groups: BTreeMap<String, Group>,
    pub uploads: HashMap<String, Upload>,
    pub attachments: HashMap<String, axum::body::Bytes>,
    pub messages: Vec<Stored>,
    /// With the time at which each expires.
    pub tokens: Vec<(String, Instant)>,
    pub keys: HashMap<String, Key>,
    /// When calls were accepted, for each thing that has a rate limit.
    pub rates: HashMap<String, Vec<Instant>>,
    pub calls: Vec<Call>,
    pub refusals: Vec<String>,
    pub mentions: Vec<String>,
    ids: u64,
    last_ms: u64,
}

#[derive(Clone, PartialEq)]
pub(super) enum Mode {
    Private { user: String },
    Group,
    Topics,
}

pub(super) struct Key {
    pub message: usize,
    pub expires_ms: u64,
}

#[derive(Clone, Default)]
pub(super) struct Stored {
    pub id: String,
    pub chat: String,
    pub thread: Option<String>,
    pub root: Option<String>,
    pub parent: Option<String>,
    /// In a topic `parent` is always the first message; this is the one that was really replied to.
    pub reply_to: Option<String>,
    pub sender: String,
    pub created_ms: u64,
    /// Open ids, for `@_user_1` and on.
    pub mentions: Vec<String>,
    pub versions: Vec<Version>,
    pub recalled: bool,
    pub reactions: Vec<Reaction>,
}

#[derive(Clone)]
pub(super) struct Reaction {
    pub id: String,
    pub emoji: String,
    pub removed: bool,
}

pub(super) fn now_ms() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap().as_millis() as u64
}

pub(super) fn exists(open_id: &str) -> bool {
    [OWNER, STRANGER, BOT, OTHER_BOT].contains(&open_id)
}

impl World {
    pub fn new_id(&mut self, prefix: &str) -> String {
        self.ids += 1;
        format!("{prefix}{:08x}", self.ids)
    }

    pub fn new_chat(&mut self, mode: Mode) -> String {
        let id = self.new_id("oc_");
        self.chats.insert(id.clone(), mode);
        id
    }

    pub fn private_chat(&mut self, user: &str) -> String {
        let mode = Mode::Private { user: user.into() };
        let known = self.chats.iter().find(|(_, known)| **known == mode).map(|(id, _)| id.clone());
        known.unwrap_or_else(|| self.new_chat(mode))
    }

    pub fn is_group(&self, chat: &str) -> bool {
        matches!(self.chats[chat], Mode::Group | Mode::Topics)
    }

    /// The topic of a message, which becomes the first of a new one if it is in none.
    pub fn open_topic(&mut self, message: usize) -> String {
        let id = self.new_id("omt_");
        self.messages[message].thread.get_or_insert(id).clone()
    }

    /// Adds a message. A reply to a message in a topic is in that topic.
    pub fn post(&mut self, chat: &str, sender: &str, reply_to: Option<usize>, version: Version) -> usize {
        // No two messages share a millisecond, or they could pass for one message sent twice.
        self.last_ms = now_ms().max(self.last_ms + 1);
        let mut new = Stored { id: self.new_id("om_"), chat: chat.into(), sender: sender.into(), ..Stored::default() };
        (new.created_ms, new.versions) = (self.last_ms, vec![version]);
        if let Some(target) = reply_to.map(|index| &self.messages[index]) {
            let in_topic = |message: &&Stored| message.thread.is_some() && message.thread == target.thread;
            let first = self.messages.iter().find(in_topic).map(|first| first.id.clone());
            new.root = first.clone().or(target.root.clone()).or(Some(target.id.clone()));
            new.parent = first.or(Some(target.id.clone()));
            (new.thread, new.reply_to) = (target.thread.clone(), Some(target.id.clone()));
        } else if self.chats[chat] == Mode::Topics {
            new.thread = Some(self.new_id("omt_"));
        }
        self.messages.push(new);
        self.messages.len() - 1
    }

    /// The `event` of `im.message.receive_v1`.
    pub fn receive_event(&self, message: usize) -> Value {
        let message = &self.messages[message];
        let kind = |open_id: &str| if [BOT, OTHER_BOT].contains(&open_id) { "bot" } else { "user" };
        let ids =
            |open_id: &str| json!({"open_id": open_id, "union_id": open_id.replacen("ou_", "on_", 1), "user_id": null});
        let mut fields = message.common_fields(|id| json!({"id": ids(id), "mentioned_type": kind(id)}));
        fields["chat_type"] = json!(if self.is_group(&message.chat) { "group" } else { "p2p" });
        fields["message_type"] = json!(message.now().msg_type);
        fields["content"] = json!(message.now().content.to_string());
        let sender =
            json!({"sender_id": ids(&message.sender), "sender_type": kind(&message.sender), "tenant_key": "tenant"});
        json!({"sender": sender, "message": fields})
    }

    /// A message as the API returns it. A card is only returned whole when it is asked for.
    pub fn api_message(&self, message: usize, whole_card: bool) -> Value {
        let message = &self.messages[message];
        let mut fields = message.common_fields(|id| json!({"id": id, "id_type": "open_id"}));
        let content = match message.now() {
            _ if message.recalled => "This message was recalled".into(),
            card if card.msg_type == "interactive" && !whole_card => {
                let notice = json!({"tag": "text", "text": "Upgrade to the latest app version to view the content"});
                json!({"title": null, "elements": [[notice]]}).to_string()
            }
            other => other.content.to_string(),
        };
        fields["msg_type"] = json!(message.now().msg_type);
        fields["body"] = json!({"content": content});
        fields["deleted"] = json!(message.recalled);
        fields["updated"] = json!(message.versions.len() > 1);
        fields["sender"] = match message.sender.as_str() {
            BOT => json!({"id": self.app_id, "id_type": "app_id", "sender_type": "app"}),
            OTHER_BOT => json!({"id": "cli_other", "id_type": "app_id", "sender_type": "app"}),
            user => json!({"id": user, "id_type": "open_id", "sender_type": "user"}),
        };
        fields
    }
}

impl Stored {
    pub fn now(&self) -> &Version {
        self.versions.last().unwrap()
    }

    fn common_fields(&self, mention: impl Fn(&str) -> Value) -> Value {
        let time = self.created_ms.to_string();
        let mut fields = json!({"message_id": self.id, "chat_id": self.chat, "create_time": time, "update_time": time});
        for (name, id) in [("root_id", &self.root), ("parent_id", &self.parent), ("thread_id", &self.thread)] {
            if let Some(id) = id {
                fields[name] = json!(id);
            }
        }
        if !self.mentions.is_empty() {
            let entry = |(number, id): (usize, &String)| {
                let mut entry = mention(id);
                entry["key"] = json!(format!("@_user_{number}"));
                entry["name"] = json!(id.trim_start_matches("ou_"));
                entry
            };
            fields["mentions"] = (1..).zip(&self.mentions).map(entry).collect();
        }
        fields
    }
}
