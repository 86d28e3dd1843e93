//! `initialize`, and what the agent says it can do.

use agentbot_model::text::agent as text;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::commands::Compaction;
use crate::rpc::{CLIENT, ClientInfo, Maybe, Reply, methods};

const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
pub struct Abilities {
    pub resume: bool,
    pub load: bool,
    pub fork: bool,
    pub steer: bool,
    pub list: bool,
    pub close: bool,
    pub title: bool,
    pub images: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Initialize {
    protocol_version: u64,
    client_capabilities: Value,
    client_info: ClientInfo,
}

methods! {
    Initialize => "initialize",
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Agent {
    protocol_version: u64,
    agent_capabilities: Option<Capabilities>,
    agent_info: Option<Maybe<Info>>,
    #[serde(rename = "_meta")]
    meta: Option<Maybe<Meta>>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Capabilities {
    load_session: Option<bool>,
    session_capabilities: Option<SessionCapabilities>,
    prompt_capabilities: Option<PromptCapabilities>,
}

#[derive(Deserialize)]
struct PromptCapabilities {
    image: Option<bool>,
}

#[derive(Deserialize)]
struct Info {
    name: String,
}

#[derive(Default, Deserialize)]
struct SessionCapabilities {
    resume: Option<IgnoredAny>,
    fork: Option<IgnoredAny>,
    list: Option<IgnoredAny>,
    close: Option<IgnoredAny>,
    title: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Meta {
    steering: Steering,
}

#[derive(Deserialize)]
struct Steering {
    supported: bool,
}

pub fn greeting() -> Initialize {
    // Offered no files and no terminal, agents use tools of their own.
    let client_capabilities = json!({"elicitation": {"form": {}}});
    Initialize { protocol_version: VERSION, client_capabilities, client_info: CLIENT }
}

pub fn greeted(reply: Reply) -> Result<(Abilities, Compaction), String> {
    let agent: Agent = reply.parse().map_err(|error| text::handshake_failed(error.cause()))?;
    if agent.protocol_version != VERSION {
        return Err(text::wrong_acp_version(agent.protocol_version));
    }
    let capabilities = agent.agent_capabilities.unwrap_or_default();
    let sessions = capabilities.session_capabilities.unwrap_or_default();
    let abilities = Abilities {
        resume: sessions.resume.is_some(),
        load: capabilities.load_session == Some(true),
        fork: sessions.fork.is_some(),
        steer: agent.meta.and_then(Maybe::known).is_some_and(|meta| meta.steering.supported),
        list: sessions.list.is_some(),
        close: sessions.close.is_some(),
        title: sessions.title.is_some(),
        images: capabilities.prompt_capabilities.is_some_and(|prompts| prompts.image == Some(true)),
    };
    let name = agent.agent_info.and_then(Maybe::known).map(|info| info.name).unwrap_or_default();
    Ok((abilities, Compaction::of(&name)))
}
