//! The requests that carry a view, and whether Feishu will take them.

use agentbot_model::{Block, View};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::draw::{self, Rows};
use crate::{Address, Form};

/// Feishu allows 30 KB, after it has added markup of its own.
const CARD_BYTES: usize = 28_000;
const TEXT_BYTES: usize = 140_000;
const CARD_ELEMENTS: usize = 200;
/// Cards have been refused from the fourth table on.
const CARD_TABLES: usize = 3;

/// How every card's mark begins.
pub const MARK_PREFIX: &str = "key_";

/// The caller's key for a message, in the two forms that Feishu keeps.
pub struct Key {
    /// Makes a repeated send harmless for an hour.
    pub uuid: String,
    /// An element's id in the card, by which it is recognised later.
    pub mark: String,
}

impl Key {
    pub fn new(key: &str) -> Self {
        let uuid: String = Sha256::digest(key).iter().take(20).map(|byte| format!("{byte:02x}")).collect();
        Self { mark: format!("{MARK_PREFIX}{}", &uuid[..16]), uuid }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Route<'a> {
    Reply { anchor: &'a str, thread: Option<&'a str> },
    Direct { id_type: &'static str, id: &'a str },
}

impl<'a> Route<'a> {
    pub fn to(address: &'a Address) -> Self {
        let chat = address.conversation.chat.as_str();
        match address.reply_to.as_ref().or(address.topic_root.as_ref()) {
            Some(anchor) => Self::Reply { anchor: &anchor.0, thread: address.conversation.thread.as_deref() },
            None => Self::Direct { id_type: if is_user(chat) { "open_id" } else { "chat_id" }, id: chat },
        }
    }
}

/// Whether a conversation is addressed by a user's open id, its chat's id being unknown.
pub fn is_user(chat: &str) -> bool {
    chat.starts_with("ou_")
}

pub fn replacement(key: &Key, view: &View) -> Value {
    json!({ "content": card(view, key).to_string() })
}

pub fn envelope(route: Route, key: &Key, kind: &str, content: &Value) -> Value {
    let mut body = json!({ "msg_type": kind, "content": content.to_string(), "uuid": key.uuid });
    match route {
        Route::Reply { thread, .. } => body["reply_in_thread"] = thread.is_some().into(),
        Route::Direct { id, .. } => body["receive_id"] = id.into(),
    }
    body
}

pub fn fits(view: &View, form: Form) -> bool {
    // Parsing a huge answer only to refuse it would double the cost of splitting it.
    let is_huge = view.blocks.iter().any(|block| matches!(block, Block::Markdown(text) if text.len() > TEXT_BYTES));
    let key = Key::new("");
    match form {
        Form::File => true,
        _ if is_huge => false,
        Form::Card => fitting_card(view, &key).is_some(),
        Form::Text => most_bytes(&key, "text", &draw::text(view)) <= TEXT_BYTES,
    }
}

pub fn card(view: &View, key: &Key) -> Value {
    fitting_card(view, key).unwrap_or_else(|| draw::card(view, &key.mark, Rows::Nowhere).json)
}

/// With as many of its buttons side by side as there is room for.
fn fitting_card(view: &View, key: &Key) -> Option<Value> {
    for rows in [Rows::Everywhere, Rows::OutsidePanels, Rows::Nowhere] {
        let card = draw::card(view, &key.mark, rows);
        if card.elements <= CARD_ELEMENTS
            && card.tables <= CARD_TABLES
            && most_bytes(key, "interactive", &card.json) <= CARD_BYTES
        {
            return Some(card.json);
        }
        if !card.has_rows {
            break;
        }
    }
    None
}

/// The size of the request, wherever it goes.
fn most_bytes(key: &Key, kind: &str, content: &Value) -> usize {
    let longest = Route::Direct { id_type: "chat_id", id: &"0".repeat(64) };
    envelope(longest, key, kind, content).to_string().len()
}
