//! The models of a provider that the agent itself does not list.

use std::time::Duration;

use agentbot_model::ModelList;
use serde::Deserialize;

use crate::worker::Setting;

const PATIENCE: Duration = Duration::from_secs(5);
const LARGEST_LIST: usize = 8 * 1024 * 1024;

#[derive(Deserialize)]
struct Listing {
    data: Vec<Model>,
}

#[derive(Deserialize)]
struct Model {
    id: String,
}

/// Asks an OpenAI-compatible service, with the key that the agent would use.
pub async fn fetch(setting: &Setting, agent: &str, list: &ModelList) -> Result<Vec<String>, String> {
    let launch =
        setting.profile.launch(&setting.config, agent, &setting.exe, None).map_err(|failure| failure.message)?;
    let key = list.key_variable.as_deref().and_then(|wanted| launch.env.iter().find(|(name, _)| name == wanted));
    let body = download(&list.base_url, key.and_then(|(_, key)| key.to_str())).await;
    let body = body.map_err(|error| error.without_url().to_string())?;
    let listing: Listing = serde_json::from_slice(&body).map_err(|error| format!("{:?}", error.classify()))?;
    Ok(listing.data.into_iter().map(|model| model.id).collect())
}

async fn download(base_url: &str, key: Option<&str>) -> reqwest::Result<Vec<u8>> {
    let client = reqwest::Client::builder().timeout(PATIENCE).build()?;
    let request = client.get(format!("{}/models", base_url.trim_end_matches('/')));
    let mut response =
        key.into_iter().fold(request, reqwest::RequestBuilder::bearer_auth).send().await?.error_for_status()?;
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await?.filter(|_| body.len() < LARGEST_LIST) {
        body.extend(chunk);
    }
    Ok(body)
}
