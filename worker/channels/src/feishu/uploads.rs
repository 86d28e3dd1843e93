//! Storing files and images with Feishu, which gives a key for each.

use reqwest::Method;
use serde::Deserialize;

use super::api::Api;
use super::client::{Data, Request, Upload};
use super::error::ApiError;
use crate::SendError;

pub async fn file(api: &Api, name: &str, bytes: &[u8]) -> Result<String, SendError> {
    store(api, "files", Upload { fields: &[("file_type", "stream"), ("file_name", name)], part: "file", bytes }).await
}

/// `purpose` is `message` or `avatar`.
pub async fn image(api: &Api, purpose: &str, bytes: &[u8]) -> Result<String, SendError> {
    store(api, "images", Upload { fields: &[("image_type", purpose)], part: "image", bytes }).await
}

async fn store(api: &Api, kind: &str, upload: Upload<'_>) -> Result<String, SendError> {
    #[derive(Deserialize)]
    struct Stored {
        #[serde(rename = "file_key", alias = "image_key")]
        key: String,
    }
    let path = ["open-apis", "im", "v1", kind];
    let stored = api.call::<Data<Stored>>(Request::new(Method::POST, &path).upload(upload)).await;
    Ok(stored.map_err(ApiError::about_upload)?.data.key)
}
