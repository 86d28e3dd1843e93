//! The calls under `/im/v1/messages`.

use serde_json::{Value, json};

use super::BOT;
use super::api::{Error, Outcome, Request, require};
use super::content::{self, Version};
use super::world::{Key, Reaction, Stored, World, exists, now_ms};
use crate::server::string;

const EMOJI: &str = "OnIt Typing THINKING OneSecond Get OK DONE CheckMark CrossMark ERROR THUMBSUP ThumbsDown Alarm";
const INVALID: i64 = 99992402;

impl World {
    pub fn send(&mut self, request: &Request) -> Outcome {
        let body = &request.body;
        let uuid = string(&body["uuid"]);
        require(uuid.chars().count() <= 50, INVALID, "uuid is longer than 50 characters")?;
        if let Some(key) = self.keys.get(uuid).filter(|key| now_ms() < key.expires_ms) {
            return Ok(self.api_message(key.message, false));
        }
        let reply_to =
            if request.path().ends_with(&["reply"]) { Some(self.unrecalled(request, 230011)?) } else { None };
        let chat = match reply_to {
            Some(target) => self.messages[target].chat.clone(),
            None => self.receiver(request)?,
        };
        self.undissolved(&chat)?;
        let version = self.checked(string(&body["msg_type"]), request)?;
        self.pace(&chat)?;
        if let Some(target) = reply_to.filter(|_| body["reply_in_thread"] == true) {
            self.open_topic(target);
        }
        self.mentions.extend(version.mentions.clone());
        let message = self.post(&chat, BOT, reply_to, version);
        if !uuid.is_empty() {
            self.keys.insert(uuid.into(), Key { message, expires_ms: now_ms() + 3_600_000 });
        }
        Ok(self.api_message(message, false))
    }

    fn receiver(&mut self, request: &Request) -> Outcome<String> {
        let id = string(&request.body["receive_id"]);
        match request.parameter("receive_id_type") {
            Some("chat_id") if self.chats.contains_key(id) => Ok(id.into()),
            Some("open_id") if exists(id) => Ok(self.private_chat(id)),
            Some("chat_id" | "open_id") => Err(Error::refused(230034, "The receive_id is invalid")),
            _ => Err(Error::refused(INVALID, "receive_id_type is missing or unknown")),
        }
    }

    fn checked(&self, msg_type: &str, request: &Request) -> Outcome<Version> {
        let limit = if msg_type == "text" { 150 * 1024 } else { self.rules.card_bytes };
        require(request.bytes.len() <= limit, 230025, "The length of the message content reaches its limit")?;
        let content = serde_json::from_str(string(&request.body["content"]));
        let content = content.map_err(|_| Error::refused(230001, "content is not a string in json format"))?;
        let (key, kinds): (_, &[_]) = match msg_type {
            "file" => ("file_key", &["stream", "pdf", "doc", "xls", "ppt"]),
            "image" => ("image_key", &["message"]),
            _ => return content::check(msg_type, content, &self.rules),
        };
        let file = self.uploaded(string(&content[key]), kinds)?;
        Ok(Version { text: file.name.clone(), file: Some(file), ..Version::new(msg_type, content) })
    }

    pub fn patch(&mut self, request: &Request) -> Outcome {
        let index = self.unrecalled(request, 230011)?;
        let version = self.checked("interactive", request)?;
        let message = &self.messages[index];
        require(message.sender == BOT && message.now().msg_type == "interactive", 230001, "not a card of this app")?;
        let shared = |card: &Version| card.content["config"]["update_multi"] == true;
        require(shared(message.now()) && shared(&version), 230001, "config.update_multi is not true")?;
        if self.link.is_being_clicked(index) {
            return Err(Error::unlucky(
                230099,
                "Failed to create card content, ext=ErrCode: 11310; ErrMsg: card action is lock;",
            ));
        }
        self.pace(&message.id.clone())?;
        self.replace(index, version);
        Ok(json!({}))
    }

    pub fn replace(&mut self, message: usize, version: Version) {
        self.mentions.extend(version.mentions.clone());
        self.messages[message].versions.push(version);
    }

    pub fn get(&mut self, request: &Request) -> Outcome {
        let index = self.named(request)?;
        self.readable(&self.messages[index].chat)?;
        Ok(json!({"items": self.with_forwarded(index, wants_whole_cards(request), None)}))
    }

    pub fn list(&mut self, request: &Request) -> Outcome {
        let size = number(request, "page_size", 20)? as usize;
        require((1..=50).contains(&size), INVALID, "page_size is not from 1 to 50")?;
        let mut found = self.contained(request)?;
        found.sort_by_key(|&index| self.messages[index].created_ms);
        match request.parameter("sort_type") {
            None | Some("ByCreateTimeAsc") => {}
            Some("ByCreateTimeDesc") => found.reverse(),
            Some(_) => return Err(Error::refused(INVALID, "sort_type is unknown")),
        }
        let token = |index: &usize| format!("page+{index}==");
        if let Some(from) = request.parameter("page_token").filter(|from| !from.is_empty()) {
            let skipped = found.iter().position(|index| token(index) == from);
            found.drain(..skipped.ok_or(Error::refused(230001, "page_token is invalid"))?);
        }
        let items = found.iter().take(size).map(|&index| self.api_message(index, wants_whole_cards(request)));
        let next = found.get(size).map(token);
        Ok(
            json!({"items": items.collect::<Value>(), "has_more": next.is_some(), "page_token": next.unwrap_or_default()}),
        )
    }

    fn contained(&self, request: &Request) -> Outcome<Vec<usize>> {
        let id = request.parameter("container_id").unwrap_or_default();
        let those = |wanted: &dyn Fn(&Stored) -> bool| -> Vec<usize> {
            (0..self.messages.len()).filter(|&index| wanted(&self.messages[index])).collect()
        };
        let in_topic = those(&|message| message.thread.as_deref() == Some(id));
        match (request.parameter("container_id_type"), in_topic.first()) {
            (Some("thread"), Some(&first)) => self.readable(&self.messages[first].chat).map(|()| in_topic),
            (Some("chat"), _) if self.chats.contains_key(id) => {
                self.readable(id)?;
                let latest = 9_999_999_999;
                let seconds = number(request, "start_time", 0)?..=number(request, "end_time", latest)?;
                require(
                    !seconds.is_empty() && *seconds.end() <= latest,
                    230001,
                    "the times are not a range in seconds",
                )?;
                let opens = |message: &Stored| {
                    self.messages.iter().find(|first| first.thread == message.thread).unwrap().id == message.id
                };
                let top_level = |message: &Stored| message.thread.is_none() || opens(message);
                Ok(those(&|message| {
                    message.chat == id && seconds.contains(&(message.created_ms / 1000)) && top_level(message)
                }))
            }
            _ => Err(Error::refused(230001, "the container is invalid")),
        }
    }

    pub fn react(&mut self, request: &Request) -> Outcome {
        let index = self.unrecalled(request, 231003)?;
        let emoji = string(&request.body["reaction_type"]["emoji_type"]);
        require(EMOJI.split(' ').any(|known| known == emoji), 231001, "reaction type is invalid")?;
        let mut id = self.new_id("reaction-");
        let reactions = &mut self.messages[index].reactions;
        match reactions.iter().find(|reaction| reaction.emoji == emoji && !reaction.removed) {
            Some(same) => id = same.id.clone(),
            None => reactions.push(Reaction { id: id.clone(), emoji: emoji.into(), removed: false }),
        }
        Ok(json!({"reaction_id": id, "reaction_type": {"emoji_type": emoji}}))
    }

    pub fn unreact(&mut self, request: &Request) -> Outcome {
        let index = self.unrecalled(request, 231003)?;
        let reaction = self.messages[index].reactions.iter_mut().find(|reaction| reaction.id == request.path()[6]);
        let reaction = reaction.ok_or(Error::refused(231011, "reaction_id is invalid"))?;
        if std::mem::replace(&mut reaction.removed, true) {
            return Err(Error::unlucky(231011, "reaction_id is invalid"));
        }
        Ok(json!({"reaction_id": reaction.id, "reaction_type": {"emoji_type": reaction.emoji}}))
    }

    /// The message that the path names.
    fn named(&self, request: &Request) -> Outcome<usize> {
        let id = request.path()[4];
        self.messages.iter().position(|message| message.id == id).ok_or(Error::refused(230001, "no such message"))
    }

    fn unrecalled(&self, request: &Request, code: i64) -> Outcome<usize> {
        let index = self.named(request)?;
        self.undissolved(&self.messages[index].chat)?;
        if self.messages[index].recalled { Err(Error::unlucky(code, "The message was withdrawn")) } else { Ok(index) }
    }

    fn readable(&self, chat: &str) -> Outcome<()> {
        self.undissolved(chat)?;
        if self.is_group(chat) && !self.rules.reads_groups {
            return Err(Error::unlucky(230027, "Lack of necessary permissions, ext=need scope: im:message.group_msg"));
        }
        Ok(())
    }
}

fn wants_whole_cards(request: &Request) -> bool {
    request.parameter("card_msg_content_type") == Some("user_card_content")
}

fn number(request: &Request, name: &str, default: u64) -> Outcome<u64> {
    let value = request.parameter(name).map_or(Ok(default), str::parse);
    value.map_err(|_| Error::refused(INVALID, format!("{name} is not a whole number")))
}
