//! A chat or a topic, as the people in it use it.

use std::time::Duration;

use serde_json::{Value, json};

use super::content::Version;
use super::world::{Mode, World};
use super::{BOT, File, Message, OWNER};
use crate::server::{Shared, string};
use crate::wait_for;

pub(super) const RECEIVED: &str = "im.message.receive_v1";

/// A private chat, a group, or one topic in either (see [`Message::topic`]).
#[derive(Clone)]
pub struct Chat {
    pub id: String,
    /// Set for a topic.
    pub thread: Option<String>,
    pub(super) world: Shared<World>,
}

/// A message that is yet to be sent.
#[must_use = "a draft does nothing until it is sent"]
pub struct Draft {
    chat: Chat,
    pub(super) version: Version,
    sender: Option<String>,
    mentions: Vec<String>,
    quoted: Option<usize>,
    age: Duration,
    parts: usize,
    announced: bool,
    names_topic: bool,
}

impl Chat {
    pub(super) fn new(world: &Shared<World>, id: String) -> Chat {
        Chat { id, thread: None, world: world.clone() }
    }

    /// Sends a text, as the owner or as the person whose private chat this is.
    pub fn say(&self, text: &str) -> Message {
        self.draft(text).send()
    }

    pub fn draft(&self, text: &str) -> Draft {
        self.draft_of("text", json!({"text": text}))
    }

    /// Rich text, as an array of lines, each an array of nodes such as `{"tag": "text", "text": "hi"}`.
    pub fn draft_post(&self, lines: Value) -> Draft {
        self.draft_of("post", json!({"title": "", "content": lines}))
    }

    /// A message of any type.
    pub fn draft_of(&self, msg_type: &str, content: Value) -> Draft {
        let version = Version { text: string(&content["text"]).into(), ..Version::new(msg_type, content) };
        let (sender, mentions, quoted, age) = Default::default();
        Draft {
            chat: self.clone(),
            version,
            sender,
            mentions,
            quoted,
            age,
            parts: 1,
            announced: true,
            names_topic: true,
        }
    }

    /// What the bot has sent here, oldest first. A chat includes its topics.
    pub fn sent(&self) -> Vec<Message> {
        Message::sent(&self.world, |message| {
            message.chat == self.id && (self.thread.is_none() || message.thread == self.thread)
        })
    }

    /// The text of each of those, as it is now.
    pub fn texts(&self) -> Vec<String> {
        self.sent().iter().map(Message::text).collect()
    }

    /// Those that now show these words.
    pub fn showing(&self, words: &str) -> Vec<Message> {
        self.sent().into_iter().filter(|message| message.text().contains(words)).collect()
    }

    /// Waits for a message of the bot that shows these words, and gives the newest.
    #[track_caller]
    pub fn wait_text(&self, words: &str) -> Message {
        wait_for(&format!("a message that shows {words:?}"), || self.showing(words).pop())
    }

    /// The files and images that the bot has sent here, oldest first.
    pub fn files(&self) -> Vec<File> {
        self.sent().iter().filter_map(Message::file).collect()
    }

    /// Waits for a file of this name from the bot, and gives the newest one's bytes.
    #[track_caller]
    pub fn wait_file(&self, name: &str) -> Vec<u8> {
        wait_for(&format!("a file {name:?}"), || self.files().into_iter().rfind(|file| file.name == name)).bytes
    }

    /// Waits for a message of the bot with this button enabled, and gives the newest.
    #[track_caller]
    pub fn wait_button(&self, label: &str) -> Message {
        let offers = |message: &Message| message.buttons().iter().any(|offered| offered == label);
        wait_for(&format!("a button {label:?}"), || self.sent().into_iter().rfind(offers))
    }
}

impl Draft {
    pub fn from(self, open_id: &str) -> Draft {
        Draft { sender: Some(open_id.into()), ..self }
    }

    /// Says whom the next placeholder in the text means: `@_user_1`, then `@_user_2`.
    pub fn mentioning(mut self, open_id: &str) -> Draft {
        self.mentions.push(open_id.into());
        self
    }

    pub fn quoting(self, message: &Message) -> Draft {
        Draft { quoted: Some(message.index), ..self }
    }

    /// Dates it back.
    pub fn aged(self, age: Duration) -> Draft {
        Draft { age, ..self }
    }

    /// Splits its event into frames, which arrive out of order.
    pub fn in_parts(self, parts: usize) -> Draft {
        Draft { parts, ..self }
    }

    /// Sends no event, so that it exists only in the chat's history.
    pub fn unannounced(self) -> Draft {
        Draft { announced: false, ..self }
    }

    /// Leaves `thread_id` out of its event, as a topic group may. Getting the message supplies it.
    pub fn without_thread_id(self) -> Draft {
        Draft { names_topic: false, ..self }
    }

    pub fn send(self) -> Message {
        let Chat { id, thread, world: shared } = &self.chat;
        let mut world = shared.lock();
        assert!(world.undissolved(id).is_ok(), "nobody can write in a dissolved group");
        let sender = self.sender.unwrap_or_else(|| match &world.chats[id] {
            Mode::Private { user } => user.clone(),
            Mode::Group | Mode::Topics => OWNER.into(),
        });
        let first_in_topic = thread.as_ref().and(world.messages.iter().position(|message| message.thread == *thread));
        let index = world.post(id, &sender, self.quoted.or(first_in_topic), self.version);
        let heard = world.rules.reads_groups || !world.is_group(id) || self.mentions.iter().any(|id| id == BOT);
        world.messages[index].mentions = self.mentions;
        world.messages[index].created_ms -= self.age.as_millis() as u64;
        if heard && self.announced {
            let mut event = world.receive_event(index);
            if !self.names_topic {
                event["message"].as_object_mut().unwrap().remove("thread_id");
                event["message"]["chat_type"] = json!("topic_group");
            }
            world.emit(RECEIVED, event, Some(index), self.parts);
        }
        Message::new(shared, &world, index)
    }
}
