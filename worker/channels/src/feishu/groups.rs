//! Making and dissolving the bot's own groups.

use reqwest::Method;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::api::Api;
use super::client::{Data, Request};
use super::error::{ApiError, Rejection};
use super::outgoing::Key;
use super::uploads;
use crate::SendError;

const DISSOLVED: i64 = 232009;

/// Gives the chat's id.
pub async fn create(api: &Api, key: &Key, name: &str, avatar: &[u8], member: &str) -> Result<String, SendError> {
    #[derive(Deserialize)]
    struct Created {
        chat_id: String,
    }
    let mut body = json!({ "name": name, "user_id_list": [member], "chat_mode": "group", "chat_type": "private" });
    match uploads::image(api, "avatar", avatar).await {
        Ok(image) => body["avatar"] = image.into(),
        Err(error) => tracing::warn!(cause = error.cause, "a new group goes without its avatar"),
    }
    let query = [("user_id_type", "open_id"), ("uuid", &key.uuid)];
    let request = Request::new(Method::POST, &["open-apis", "im", "v1", "chats"]).query(&query).body(body);
    Ok(api.call::<Data<Created>>(request).await?.data.chat_id)
}

pub async fn dissolve(api: &Api, chat: &str) -> Result<(), SendError> {
    match api.call::<IgnoredAny>(Request::new(Method::DELETE, &["open-apis", "im", "v1", "chats", chat])).await {
        Ok(_) | Err(ApiError::Rejected(Rejection { code: Some(DISSOLVED), .. })) => Ok(()),
        Err(error) => Err(error.into()),
    }
}
