//! Reading a chat's or topic's past messages.

use agentbot_model::text::channel as text;
use agentbot_model::{Conversation, MessageId};
use jiff::{SignedDuration, Timestamp};
use reqwest::Method;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::api::Api;
use super::client::{Data, Request};
use super::input::Listed;
use super::outgoing::{Key, MARK_PREFIX, Route, is_user};
use crate::{Address, Message, Refusal, SendError};

/// Of 50 messages each. Every page counts against the monthly quota.
const MOST_PAGES: usize = 10;
/// How far this computer's clock may be ahead of Feishu's without hiding a card that was sent.
const CLOCK_SKEW: SignedDuration = SignedDuration::from_mins(5);

#[derive(Deserialize)]
struct Page {
    /// Each is read on its own, so that one of an unknown shape does not hide the others.
    items: Option<Vec<Box<RawValue>>>,
    #[serde(default)]
    has_more: bool,
    page_token: Option<String>,
}

/// Pages of messages, the newest first, back to a time.
struct Pages<'a> {
    api: &'a Api,
    chat: &'a str,
    thread: Option<&'a str>,
    since: Timestamp,
    /// The token of the next page, which is empty for the first. `None` once all is read.
    next: Option<String>,
    read: usize,
}

impl<'a> Pages<'a> {
    fn new(api: &'a Api, chat: &'a str, thread: Option<&'a str>, since: Timestamp) -> Result<Self, SendError> {
        if is_user(chat) {
            return Err(cannot_look());
        }
        Ok(Self { api, chat, thread, since, next: Some(String::new()), read: 0 })
    }

    async fn next(&mut self) -> Result<Option<Vec<Listed>>, SendError> {
        let Some(token) = self.next.as_deref().filter(|_| self.read < MOST_PAGES) else { return Ok(None) };
        let start = self.since.as_second().max(0).to_string();
        let mut query = match self.thread {
            Some(thread) => vec![("container_id_type", "thread"), ("container_id", thread)],
            None => vec![("container_id_type", "chat"), ("container_id", self.chat), ("start_time", &start)],
        };
        query.extend([("sort_type", "ByCreateTimeDesc"), ("page_size", "50")]);
        // Without this a card is listed as a notice to upgrade the client.
        query.push(("card_msg_content_type", "user_card_content"));
        query.extend((!token.is_empty()).then_some(("page_token", token)));
        let path = super::messages(&[]);
        let Data::<Page> { data: page } = self.api.call(Request::new(Method::GET, &path).query(&query)).await?;
        let all = page.items.iter().flatten().filter_map(|item| {
            serde_json::from_str(item.get())
                .inspect_err(|error| tracing::warn!(%error, "skipped a listed message"))
                .ok()
        });
        let (recent, older): (Vec<Listed>, _) = all.partition(|item: &Listed| item.sent_at() >= self.since);
        self.next = page.page_token.filter(|token| page.has_more && older.is_empty() && !token.is_empty());
        self.read += 1;
        Ok(Some(recent))
    }

    fn is_complete(&self) -> bool {
        self.next.is_none()
    }
}

pub async fn messages(
    api: &Api,
    of: &Conversation,
    private: bool,
    since: Timestamp,
) -> Result<Vec<Message>, SendError> {
    let mut pages = Pages::new(api, &of.chat, of.thread.as_deref(), since)?;
    if !private {
        // Otherwise a message that mentions the bot would be filed for good as meant for somebody else.
        api.identify().await?;
    }
    let mut messages = Vec::new();
    while let Some(page) = pages.next().await? {
        messages.extend(page.into_iter().filter_map(|item| item.into_message(private, api.bot())));
    }
    if !pages.is_complete() {
        tracing::warn!(chat = of.chat, "too many missed messages; the oldest are left unread");
    }
    messages.reverse();
    Ok(messages)
}

/// Completes a topic group's message with its topic, where the app may read it.
pub async fn place(api: &Api, message: Message) -> Result<Message, SendError> {
    #[derive(Deserialize)]
    struct Found {
        items: Vec<Listed>,
    }
    let path = super::messages(&[&message.id.0]);
    let found = match api.call::<Data<Found>>(Request::new(Method::GET, &path)).await.map_err(SendError::from) {
        Ok(found) => found.data.items.into_iter().next(),
        Err(error @ SendError { refusal: Refusal::Later { .. } | Refusal::Unknown, .. }) => return Err(error),
        Err(_) => None,
    };
    Ok(found.and_then(|found| found.into_message(false, api.bot())).unwrap_or(message))
}

pub async fn find(api: &Api, to: &Address, key: &Key, since: Timestamp) -> Result<Option<MessageId>, SendError> {
    let thread = match Route::to(to) {
        Route::Reply { thread, .. } => thread,
        Route::Direct { .. } => None,
    };
    let since = since.checked_sub(CLOCK_SKEW).unwrap_or(since);
    let mut pages = Pages::new(api, &to.conversation.chat, thread, since)?;
    let mut all_legible = true;
    while let Some(page) = pages.next().await? {
        for (id, card) in page.iter().filter_map(|item| item.card_from(&api.client.app_id)) {
            if card.contains(&key.mark) {
                return Ok(Some(id.clone()));
            }
            all_legible &= card.contains(MARK_PREFIX);
        }
    }
    if all_legible && pages.is_complete() { Ok(None) } else { Err(cannot_look()) }
}

fn cannot_look() -> SendError {
    SendError { refusal: Refusal::Permanent, cause: text::feishu_cannot_look() }
}
