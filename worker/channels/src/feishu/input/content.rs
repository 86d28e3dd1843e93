//! A message's content as text, with its mentions resolved.

use agentbot_model::text::channel as text;
use agentbot_model::{Attachment, AttachmentKind, Enclosure, MessageId};
use serde::Deserialize;

use super::{User, post};
use crate::Addressee;

const EVERYONE: &str = "@_all";

#[derive(Deserialize)]
pub struct Mention {
    key: String,
    id: Option<MentionId>,
    name: Option<String>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum MentionId {
    Listed(String),
    Received(User),
}

impl Mention {
    fn open_id(&self) -> Option<&str> {
        match self.id.as_ref()? {
            MentionId::Listed(id) => Some(id.as_str()),
            MentionId::Received(user) => user.open_id.as_deref(),
        }
        .filter(|id| !id.is_empty())
    }
}

#[derive(Deserialize)]
struct Text {
    text: String,
}

/// An image, a file or a video, whether as a message or in rich text.
#[derive(Default, Deserialize)]
pub struct Media {
    image_key: Option<String>,
    file_key: Option<String>,
    file_name: Option<String>,
}

impl Media {
    pub fn image(key: &str) -> Self {
        Self { image_key: Some(key.to_owned()), ..Self::default() }
    }
}

pub struct Content<'a> {
    pub text: String,
    pub unread: Vec<String>,
    pub attachments: Vec<Attachment>,
    pub enclosure: Option<Enclosure>,
    holders: Vec<MessageId>,
    mentions: &'a [Mention],
    bot: Option<&'a str>,
    private: bool,
    mentions_bot: bool,
    mentions_others: bool,
    /// Nothing but white space has come since a leading mention of the bot, on its line.
    after_address: bool,
}

impl<'a> Content<'a> {
    pub fn new(mentions: &'a [Mention], bot: Option<&'a str>, private: bool, holders: Vec<MessageId>) -> Self {
        Self {
            text: String::new(),
            unread: Vec::new(),
            attachments: Vec::new(),
            enclosure: None,
            holders,
            mentions,
            bot,
            private,
            mentions_bot: bot.is_some() && mentions.iter().any(|mention| mention.open_id() == bot),
            mentions_others: !mentions.is_empty(),
            after_address: false,
        }
    }

    pub fn addressee(&self) -> Addressee {
        match (self.mentions_bot, self.mentions_others) {
            (true, _) => Addressee::Bot,
            (false, true) => Addressee::Others,
            (false, false) => Addressee::Nobody,
        }
    }

    pub fn read(&mut self, kind: &str, body: &str) {
        let read = match kind {
            // A message that was recalled before its event went out.
            "text" | "post" if body.is_empty() => true,
            "text" => serde_json::from_str(body).map(|Text { text }| self.push_with_mentions(&text)).is_ok(),
            "post" => post::read(body, self).is_ok(),
            "image" | "file" | "media" => serde_json::from_str(body).map(|media| self.attach(kind, &media)).is_ok(),
            "merge_forward" => return self.enclosure = Some(Enclosure::Forward),
            "interactive" => return self.enclosure = Some(Enclosure::Card),
            _ => false,
        };
        if !read {
            self.leave_unread(kind);
        }
    }

    pub fn attach(&mut self, tag: &str, media: &Media) {
        let (kind, key) = match tag {
            "image" | "img" => (AttachmentKind::Image, &media.image_key),
            "media" => (AttachmentKind::Video, &media.file_key),
            _ => (AttachmentKind::File, &media.file_key),
        };
        let Some(key) = key.clone().filter(|key| !key.is_empty()) else { return self.leave_unread(tag) };
        if self.attachments.iter().all(|known| known.key != key) {
            let name = media.file_name.clone().filter(|name| !name.trim().is_empty());
            self.attachments.push(Attachment { kind, key, name, holders: self.holders.clone() });
        }
    }

    pub fn leave_unread(&mut self, kind: &str) {
        let name = match kind {
            "image" | "img" => text::unread_image(),
            "file" => text::unread_file(),
            "folder" => text::unread_folder(),
            "audio" => text::unread_audio(),
            "media" => text::unread_video(),
            "sticker" => text::unread_sticker(),
            "interactive" => text::unread_card(),
            "merge_forward" => text::unread_forward(),
            other => text::unread_other(other),
        };
        if !self.unread.contains(&name) {
            self.unread.push(name);
        }
    }

    pub fn push(&mut self, mut text: &str) {
        if self.after_address {
            text = text.trim_start_matches(|c: char| c.is_whitespace() && c != '\n');
            self.after_address = text.is_empty();
            // The next line keeps its indentation.
            text = text.trim_start_matches('\n');
        }
        self.text.push_str(text);
    }

    /// Adds text in which keys such as `@_user_1` stand for mentions.
    pub fn push_with_mentions(&mut self, mut text: &str) {
        while let Some(at) = text.find("@_") {
            let (before, rest) = text.split_at(at);
            self.push(before);
            let key = self.key_starting(rest);
            match key {
                Some(key) => self.mention(key, None),
                None => self.push("@_"),
            }
            text = &rest[key.unwrap_or("@_").len()..];
        }
        self.push(text);
    }

    fn key_starting(&self, text: &str) -> Option<&'a str> {
        // Everyone may come without an entry, so it is told from code such as `@_allowed` by its end.
        let everyone = !self.private
            && text
                .strip_prefix(EVERYONE)
                .is_some_and(|rest| !rest.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_'));
        let keys = self.mentions.iter().map(|mention| mention.key.as_str()).chain(everyone.then_some(EVERYONE));
        keys.filter(|key| !key.is_empty() && text.starts_with(key)).max_by_key(|key| key.len())
    }

    /// Whether a key or open id names somebody whom this message mentions.
    pub fn knows(&self, id: &str) -> bool {
        is_everyone(id) || self.entry(id).is_some()
    }

    fn entry(&self, id: &str) -> Option<&'a Mention> {
        self.mentions.iter().find(|mention| mention.key == id || mention.open_id() == Some(id))
    }

    /// Adds a mention of a key or open id.
    pub fn mention(&mut self, id: &str, name: Option<&str>) {
        let entry = self.entry(id);
        let is_bot = self.bot == Some(entry.and_then(Mention::open_id).unwrap_or(id));
        self.mentions_bot |= is_bot;
        self.mentions_others |= !is_bot;
        if is_bot && self.text.trim_start().is_empty() {
            self.text.clear();
            self.after_address = true;
        } else if is_everyone(id) {
            self.push(&format!("@{}", text::everyone()));
        } else {
            self.push(&format!("@{}", entry.and_then(|entry| entry.name.as_deref()).or(name).unwrap_or_default()));
        }
    }
}

fn is_everyone(id: &str) -> bool {
    id == EVERYONE || id == "all"
}
