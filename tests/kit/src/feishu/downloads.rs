//! What people attach and forward, and the bot's download of it.

use axum::body::{Body, Bytes};
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;
use serde_json::{Value, json};

use super::api::{Error, Outcome, Request, require};
use super::world::World;
use super::{Chat, Draft, Message};
use crate::Gate;

impl Chat {
    /// Gives the key by which a post or an image message shows this image.
    pub fn image_key(&self, bytes: &[u8]) -> String {
        self.world.lock().attach("img_v3_", bytes.to_vec())
    }

    pub fn draft_image(&self, bytes: &[u8]) -> Draft {
        self.draft_of("image", json!({"image_key": self.image_key(bytes)}))
    }

    pub fn draft_file(&self, name: &str, bytes: impl Into<Vec<u8>>) -> Draft {
        let key = self.world.lock().attach("file_v3_", bytes.into());
        self.draft_of("file", json!({"file_key": key, "file_name": name}))
    }

    /// These messages, of any chat, merged into one.
    pub fn draft_forward(&self, messages: &[&Message]) -> Draft {
        let mut draft = self.draft_of("merge_forward", json!("Merged and Forwarded Message"));
        draft.version.forwarded = messages.iter().map(|message| message.index).collect();
        draft
    }
}

impl World {
    fn attach(&mut self, prefix: &str, bytes: Vec<u8>) -> String {
        let key = self.new_id(prefix);
        self.attachments.insert(key.clone(), bytes.into());
        key
    }

    /// A message, then all that is forwarded in it, each under an id that nothing can be downloaded by.
    pub fn with_forwarded(&self, index: usize, whole_cards: bool, upper: Option<&str>) -> Vec<Value> {
        let (mut item, mut id) = (self.api_message(index, whole_cards), self.messages[index].id.clone());
        if let Some(upper) = upper {
            id = format!("{upper}_{index}");
            (item["message_id"], item["upper_message_id"]) = (json!(id), json!(upper));
        }
        let inside = self.messages[index].now().forwarded.iter();
        [item].into_iter().chain(inside.flat_map(|&child| self.with_forwarded(child, whole_cards, Some(&id)))).collect()
    }

    pub fn download(&mut self, request: &Request) -> Outcome<Bytes> {
        self.admit(request)?;
        let (id, key) = (request.path()[4], request.path()[6]);
        let kind = if key.starts_with("img_") { "image" } else { "file" };
        require(request.parameter("type") == Some(kind), 234001, "type does not suit the key")?;
        let holder = self.messages.iter().position(|message| message.id == id && !message.recalled);
        let held = holder.is_some_and(|index| json!(self.with_forwarded(index, true, None)).to_string().contains(key));
        let bytes = self.attachments.get(key).filter(|_| held);
        bytes.cloned().ok_or(Error::unlucky(234003, "File not in msg."))
    }
}

/// Sends the first half at once, and the rest when the gate opens.
pub(super) fn in_halves(mut bytes: Bytes, gate: Gate) -> Response {
    let (length, first) = (bytes.len().to_string(), bytes.split_to(bytes.len() / 2));
    let rest = futures_util::stream::once(async move {
        gate.pass().await;
        bytes
    });
    let halves = futures_util::stream::iter([first]).chain(rest).map(Ok::<_, std::io::Error>);
    ([("content-length", length)], Body::from_stream(halves)).into_response()
}
