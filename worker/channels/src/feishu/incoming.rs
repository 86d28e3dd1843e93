//! Fetching what a message only points to.

use std::io::Write;
use std::time::Duration;

use agentbot_model::text::content as text;
use agentbot_model::{Attachment, AttachmentKind, MessageId, Passage, file_size, text::channel};
use reqwest::{Method, Response};
use serde::Deserialize;
use tokio::time::timeout;

use super::api::Api;
use super::client::{Data, Request};
use super::input::{self, Listed};
use crate::{Refusal, SendError};

/// A download may be slow, but not silent for longer than this.
const LONGEST_SILENCE: Duration = Duration::from_secs(60);

pub async fn message(api: &Api, id: &MessageId) -> Result<Passage, SendError> {
    #[derive(Deserialize)]
    struct Found {
        items: Vec<Listed>,
    }
    let path = super::messages(&[&id.0]);
    // Without this a card comes as a notice to upgrade the client.
    let request = Request::new(Method::GET, &path).query(&[("card_msg_content_type", "user_card_content")]);
    let found: Data<Found> = api.call(request).await?;
    input::passage(id, &found.data.items)
        .ok_or_else(|| SendError { refusal: Refusal::AnchorGone, cause: text::recalled() })
}

pub async fn download(
    api: &Api,
    attachment: &Attachment,
    largest: u64,
    to: &mut (dyn Write + Send),
) -> Result<(), SendError> {
    let mut response = unless_silent(open(api, attachment)).await??;
    let url = response.url().clone();
    let refused = |cause| SendError { refusal: Refusal::Permanent, cause };
    let (stated, mut size) = (response.content_length().unwrap_or(0), 0);
    while stated.max(size) <= largest {
        let chunk = unless_silent(response.chunk()).await?.map_err(|error| api.client.http.explain(&url, error))?;
        let Some(chunk) = chunk else { return Ok(()) };
        size += chunk.len() as u64;
        to.write_all(&chunk).map_err(|error| refused(text::not_saved(error)))?;
    }
    Err(refused(text::too_large(file_size(largest))))
}

async fn open(api: &Api, attachment: &Attachment) -> Result<Response, SendError> {
    let query = [("type", if attachment.kind == AttachmentKind::Image { "image" } else { "file" })];
    let mut first_refusal = None;
    for holder in &attachment.holders {
        let path = super::messages(&[&holder.0, "resources", &attachment.key]);
        match api.download(Request::new(Method::GET, &path).query(&query)).await.map_err(SendError::from) {
            Err(error) if matches!(error.refusal, Refusal::Content | Refusal::AnchorGone | Refusal::Permanent) => {
                first_refusal.get_or_insert(error);
            }
            result => return result,
        }
    }
    Err(first_refusal.unwrap_or_else(|| SendError { refusal: Refusal::AnchorGone, cause: text::recalled() }))
}

async fn unless_silent<T>(wait: impl Future<Output = T>) -> Result<T, SendError> {
    let silent = |_| SendError { refusal: Refusal::Unknown, cause: channel::link_silent() };
    timeout(LONGEST_SILENCE, wait).await.map_err(silent)
}
