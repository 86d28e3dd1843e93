//! One message, a person's or the bot's.

use std::fmt;
use std::time::Duration;

use serde_json::{Value, json};

use super::chat::RECEIVED;
use super::link::{CLICK, Stage};
use super::world::{Stored, World, now_ms};
use super::{BOT, Button, Chat, File, Form, OWNER, Version};
use crate::server::Shared;
use crate::{wait_for, wait_until};

/// A live view: every method reads the message as it is at that moment.
#[derive(Clone)]
pub struct Message {
    pub id: String,
    pub(super) index: usize,
    world: Shared<World>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub chat: String,
    pub thread: Option<String>,
    /// The id of the message that it replies to.
    pub reply_to: Option<String>,
}

/// The bot's answer to a click.
#[derive(Clone, Debug)]
pub struct Click {
    pub toast: Option<String>,
    pub answer: Value,
    /// The real service waits for 3 seconds.
    pub took: Duration,
}

impl Message {
    pub(super) fn new(shared: &Shared<World>, world: &World, index: usize) -> Message {
        Message { id: world.messages[index].id.clone(), index, world: shared.clone() }
    }

    pub(super) fn sent(shared: &Shared<World>, wanted: impl Fn(&Stored) -> bool) -> Vec<Message> {
        let world = shared.lock();
        let found = world.messages.iter().enumerate().filter(|(_, message)| message.sender == BOT && wanted(message));
        found.map(|(index, _)| Message::new(shared, &world, index)).collect()
    }

    fn read<T>(&self, read: impl FnOnce(&Stored) -> T) -> T {
        read(&self.world.lock().messages[self.index])
    }

    pub fn place(&self) -> Place {
        self.read(|it| Place { chat: it.chat.clone(), thread: it.thread.clone(), reply_to: it.reply_to.clone() })
    }

    /// The topic that it is in, or a new one that starts with it.
    pub fn topic(&self) -> Chat {
        let thread = self.world.lock().open_topic(self.index);
        Chat { thread: Some(thread), ..Chat::new(&self.world, self.place().chat) }
    }

    /// As it was sent, then as each update left it.
    pub fn versions(&self) -> Vec<Version> {
        self.read(|it| it.versions.clone())
    }

    /// See [`Version::text`].
    pub fn text(&self) -> String {
        self.read(|it| it.now().text.clone())
    }

    #[track_caller]
    pub fn wait_text(&self, words: &str) {
        wait_until(&format!("{} to show {words:?}", self.id), || self.text().contains(words));
    }

    pub fn file(&self) -> Option<File> {
        self.read(|it| it.now().file.clone())
    }

    /// Its one form, as it is now and not yet filled in.
    #[track_caller]
    pub fn form(&self) -> Form {
        match &self.read(|it| it.now().forms.clone())[..] {
            [layout] => Form::new(self.clone(), layout.clone()),
            forms => panic!("{} forms on {self:?}", forms.len()),
        }
    }

    /// The labels of the buttons that are enabled.
    pub fn buttons(&self) -> Vec<String> {
        self.read(|it| {
            it.now().buttons.iter().filter(|button| !button.disabled).map(|button| button.label.clone()).collect()
        })
    }

    /// The enabled button with this label.
    #[track_caller]
    pub fn button(&self, label: &str) -> Button {
        let found =
            self.read(|it| it.now().buttons.iter().find(|button| button.label == label && !button.disabled).cloned());
        found.unwrap_or_else(|| panic!("no button {label:?} on {self:?}"))
    }

    /// Clicks as the owner, as soon as the bot is connected, and waits for the answer.
    #[track_caller]
    pub fn click(&self, label: &str) -> Click {
        if self.read(|it| it.now().forms.iter().flat_map(|form| &form.submits).any(|(shown, _)| shown == label)) {
            return self.form().submit(label);
        }
        self.press(&self.button(label), OWNER).expect("the click got no answer")
    }

    /// Clicks as anyone, on a button that may be stale or made up. `None` when the bot fails or its socket dies first.
    #[track_caller]
    pub fn press(&self, button: &Button, open_id: &str) -> Option<Click> {
        self.act(json!({"tag": "button", "value": button.value}), open_id)
    }

    #[track_caller]
    pub(super) fn act(&self, action: Value, open_id: &str) -> Option<Click> {
        let event = json!({"operator": {"open_id": open_id, "tenant_key": "tenant"}, "token": "c-token", "host": "im_message",
            "action": action,
            "context": {"open_message_id": self.id, "open_chat_id": self.place().chat}});
        let index = self.world.lock().emit(CLICK, event, Some(self.index), 1);
        wait_for("the answer to a click", || match self.world.lock().link.events[index].stage.clone() {
            Stage::Waiting | Stage::Sent { .. } => None,
            Stage::Lost => Some(None),
            Stage::Acknowledged(answer, took) => {
                Some(Some(Click { toast: answer["toast"]["content"].as_str().map(String::from), answer, took }))
            }
        })
    }

    /// The bot's reactions that are on it now.
    pub fn reactions(&self) -> Vec<String> {
        self.read(|it| it.reactions.iter().filter(|each| !each.removed).map(|each| each.emoji.clone()).collect())
    }

    /// Every reaction that the bot has added, in order.
    pub fn reaction_history(&self) -> Vec<String> {
        self.read(|it| it.reactions.iter().map(|each| each.emoji.clone()).collect())
    }

    /// Waits until exactly these reactions are on it.
    #[track_caller]
    pub fn wait_reactions(&self, emoji: &[&str]) {
        wait_until(&format!("{} to have the reactions {emoji:?}", self.id), || self.reactions() == emoji);
    }

    pub fn recall(&self) {
        let event = json!({"message_id": self.id, "chat_id": self.place().chat, "recall_time": now_ms().to_string(),
            "recall_type": "message_owner"});
        let mut world = self.world.lock();
        world.messages[self.index].recalled = true;
        world.emit("im.message.recalled_v1", event, None, 1);
    }

    /// Announces it again, under a new event id.
    pub fn redeliver(&self) {
        let mut world = self.world.lock();
        let first = world.link.events.iter().find(|event| event.message == Some(self.index));
        let event = first.map_or_else(|| world.receive_event(self.index), |first| first.envelope["event"].clone());
        world.emit(RECEIVED, event, Some(self.index), 1);
    }

    /// Sends a copy with the same sender, chat, time and content, under a new message id.
    pub fn duplicate(&self) -> Message {
        let mut world = self.world.lock();
        let copy = Stored { id: world.new_id("om_"), reactions: Vec::new(), ..world.messages[self.index].clone() };
        let index = world.messages.len();
        world.messages.push(copy);
        let event = world.receive_event(index);
        world.emit(RECEIVED, event, Some(index), 1);
        Message::new(&self.world, &world, index)
    }
}

impl PartialEq for Message {
    fn eq(&self, other: &Message) -> bool {
        self.id == other.id
    }
}

impl fmt::Debug for Message {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} {:?} {:?} {:?}", self.id, self.place(), self.buttons(), self.text())
    }
}
