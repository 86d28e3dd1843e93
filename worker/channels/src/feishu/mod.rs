//! Feishu and Lark, as a custom app's bot on the long connection.

mod api;
mod client;
mod draw;
mod error;
mod form;
mod groups;
mod history;
mod incoming;
mod input;
mod link;
pub(crate) mod outgoing;
#[cfg(test)]
mod tests;
mod uploads;

use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use agentbot_model::{Attachment, ChannelKind, Conversation, Failure, MessageId, Passage, View};
use agentbot_profile::FeishuConfig;
use async_trait::async_trait;
use jiff::Timestamp;
use reqwest::Method;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tokio::sync::watch;

use crate::plain::plain;
use crate::{Address, Channel, Form, Inbox, Limits, Mark, Message, Pace, SendError, reconnect};
use api::Api;
use client::{Client, Data, Request};
use error::ApiError;
use link::Clicks;
use outgoing::{Key, Route};

pub struct Feishu {
    api: Api,
    clicks: Clicks,
}

impl Feishu {
    /// Makes no call.
    pub fn new(config: &FeishuConfig) -> Result<Self, Failure> {
        Ok(Self { api: Api::new(Client::new(config)?), clicks: Clicks::default() })
    }

    /// Known from the first time that the link is reported as connected.
    pub fn bot_open_id(&self) -> Option<String> {
        self.api.bot().map(str::to_owned)
    }

    async fn post(&self, to: &Address, key: &str, kind: &str, content: &Value) -> Result<MessageId, SendError> {
        #[derive(Deserialize)]
        struct Sent {
            message_id: MessageId,
        }
        let route = Route::to(to);
        let body = outgoing::envelope(route, &Key::new(key), kind, content);
        let sent: Data<Sent> = match route {
            Route::Reply { anchor, .. } => {
                let path = messages(&[anchor, "reply"]);
                self.api.call(Request::new(Method::POST, &path).body(body)).await.map_err(ApiError::about_anchor)?
            }
            Route::Direct { id_type, .. } => {
                let (path, query) = (messages(&[]), [("receive_id_type", id_type)]);
                self.api.call(Request::new(Method::POST, &path).query(&query).body(body)).await?
            }
        };
        Ok(sent.data.message_id)
    }
}

/// Whether one card can hold the view.
pub fn fits_card(view: &View) -> bool {
    outgoing::fits(view, Form::Card)
}

/// The path of the messages API, followed by `rest`.
fn messages<'a>(rest: &[&'a str]) -> Vec<&'a str> {
    [&["open-apis", "im", "v1", "messages"], rest].concat()
}

#[async_trait]
impl Channel for Feishu {
    fn kind(&self) -> ChannelKind {
        ChannelKind::Feishu
    }

    fn account(&self) -> String {
        self.api.client.app_id.clone()
    }

    fn limits(&self) -> Limits {
        // Feishu allows 5 messages a second in a chat, and 50 calls a second and 1,000 a minute of each kind.
        // A message that other chats or its upload held up arrives just before the next burst, so that is small.
        // It remembers a key for an hour, which must not run out while a request is on its way.
        Limits {
            per_chat: Pace { burst: 2, refill: Duration::from_millis(350) },
            overall: Pace { burst: 30, refill: Duration::from_millis(65) },
            key_lifetime: Duration::from_secs(55 * 60),
            largest_file: 30_000_000,
            quota_zone: jiff::tz::offset(8),
        }
    }

    fn metered_calls(&self) -> watch::Receiver<u64> {
        self.api.metered.subscribe()
    }

    fn private_chat(&self, user: &str) -> Conversation {
        Conversation { channel: ChannelKind::Feishu, chat: user.to_owned(), thread: None }
    }

    async fn listen(&self, inbox: Arc<dyn Inbox>) {
        reconnect::stay_connected(&*inbox, || link::attempt(&self.api, &self.clicks, &inbox)).await;
    }

    fn fits(&self, view: &View, form: Form) -> bool {
        outgoing::fits(view, form)
    }

    async fn send(&self, to: &Address, key: &str, view: &View, form: Form) -> Result<MessageId, SendError> {
        match form {
            Form::Card => self.post(to, key, "interactive", &outgoing::card(view, &Key::new(key))).await,
            Form::Text => self.post(to, key, "text", &draw::text(view)).await,
            Form::File => self.send_file(to, key, "answer.md", plain(view).into_bytes()).await,
        }
    }

    async fn send_file(&self, to: &Address, key: &str, name: &str, bytes: Vec<u8>) -> Result<MessageId, SendError> {
        let file = uploads::file(&self.api, name, &bytes).await?;
        self.post(to, key, "file", &json!({ "file_key": file })).await
    }

    async fn send_image(&self, to: &Address, key: &str, bytes: &[u8]) -> Result<MessageId, SendError> {
        let image = uploads::image(&self.api, "message", bytes).await?;
        self.post(to, key, "image", &json!({ "image_key": image })).await
    }

    async fn create_group(
        &self,
        key: &str,
        name: &str,
        avatar: &[u8],
        member: &str,
    ) -> Result<Conversation, SendError> {
        let chat = groups::create(&self.api, &Key::new(key), name, avatar, member).await?;
        Ok(Conversation { channel: ChannelKind::Feishu, chat, thread: None })
    }

    async fn dissolve_group(&self, group: &Conversation) -> Result<(), SendError> {
        groups::dissolve(&self.api, &group.chat).await
    }

    async fn update(&self, message: &MessageId, key: &str, view: &View) -> Result<(), SendError> {
        let (path, body) = (messages(&[&message.0]), outgoing::replacement(&Key::new(key), view));
        loop {
            self.clicks.settled(message).await;
            let request = Request::new(Method::PATCH, &path).body(body.clone());
            self.api.call::<IgnoredAny>(request).await.map_err(ApiError::about_anchor)?;
            // A click that came meanwhile may undo this update when it is answered.
            if self.clicks.is_settled(message) {
                return Ok(());
            }
        }
    }

    async fn mark(&self, message: &MessageId, mark: Mark) -> Result<String, SendError> {
        #[derive(Deserialize)]
        struct Reaction {
            reaction_id: String,
        }
        let emoji = match mark {
            Mark::Working => "OnIt",
            Mark::Done => "DONE",
            Mark::Failed => "ERROR",
            Mark::Stopped => "CrossMark",
        };
        let path = messages(&[&message.0, "reactions"]);
        let request = Request::new(Method::POST, &path).body(json!({ "reaction_type": { "emoji_type": emoji } }));
        let reaction: Data<Reaction> = self.api.call(request).await.map_err(ApiError::about_anchor)?;
        Ok(reaction.data.reaction_id)
    }

    async fn unmark(&self, message: &MessageId, mark_id: &str) -> Result<(), SendError> {
        let path = messages(&[&message.0, "reactions", mark_id]);
        self.api.call::<IgnoredAny>(Request::new(Method::DELETE, &path)).await.map_err(ApiError::about_anchor)?;
        Ok(())
    }

    async fn find(&self, to: &Address, key: &str, since: Timestamp) -> Result<Option<MessageId>, SendError> {
        history::find(&self.api, to, &Key::new(key), since).await
    }

    async fn fetch(&self, message: &MessageId) -> Result<Passage, SendError> {
        incoming::message(&self.api, message).await
    }

    async fn download(&self, what: &Attachment, largest: u64, to: &mut (dyn Write + Send)) -> Result<(), SendError> {
        incoming::download(&self.api, what, largest, to).await
    }

    async fn history(&self, of: &Conversation, private: bool, since: Timestamp) -> Result<Vec<Message>, SendError> {
        history::messages(&self.api, of, private, since).await
    }
}
