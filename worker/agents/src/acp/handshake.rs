//! `initialize`, and what the agent says it can do.

use agentbot_model::text::agent as text;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::rpc::{CLIENT, ClientInfo, Maybe, Reply, methods};

const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
pub struct Abilities {
    pub resume: bool,
    pub load: bool,
    pub fork: bool,
    pub steer: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Initialize {
    protocol_version: u64,
    client_capabilities: NoCapabilities,
    client_info: ClientInfo,
}

/// Agents then use file and shell tools of their own.
#[derive(Serialize)]
struct NoCapabilities {}

methods! {
    Initialize => "initialize",
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Agent {
    protocol_version: u64,
    agent_capabilities: Option<Capabilities>,
    #[serde(rename = "_meta")]
    meta: Option<Maybe<Meta>>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Capabilities {
    load_session: Option<bool>,
    session_capabilities: Option<SessionCapabilities>,
}

#[derive(Default, Deserialize)]
struct SessionCapabilities {
    resume: Option<IgnoredAny>,
    fork: Option<IgnoredAny>,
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
    Initialize { protocol_version: VERSION, client_capabilities: NoCapabilities {}, client_info: CLIENT }
}

pub fn greeted(reply: Reply) -> Result<Abilities, String> {
    let agent: Agent = reply.parse().map_err(|error| text::handshake_failed(error.cause()))?;
    if agent.protocol_version != VERSION {
        return Err(text::wrong_acp_version(agent.protocol_version));
    }
    let capabilities = agent.agent_capabilities.unwrap_or_default();
    let sessions = capabilities.session_capabilities.unwrap_or_default();
    Ok(Abilities {
        resume: sessions.resume.is_some(),
        load: capabilities.load_session == Some(true),
        fork: sessions.fork.is_some(),
        steer: agent.meta.and_then(Maybe::known).is_some_and(|meta| meta.steering.supported),
    })
}
