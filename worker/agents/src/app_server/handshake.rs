//! `initialize`, and the oldest Codex that will do.

use agentbot_model::text::agent as text;
use serde::{Deserialize, Serialize};

use super::Link;
use crate::rpc::{CLIENT, ClientInfo, Reply, methods};

const OLDEST_CODEX: [u32; 3] = [0, 153, 4];

/// Each would cost a wake-up and a commit, for nothing.
const UNUSED_NOTIFICATIONS: &[&str] = &[
    "account/rateLimits/updated",
    "account/updated",
    "app/list/updated",
    "configWarning",
    "deprecationNotice",
    "hook/completed",
    "hook/started",
    "item/commandExecution/terminalInteraction",
    "item/fileChange/outputDelta",
    "item/fileChange/patchUpdated",
    "item/mcpToolCall/progress",
    "item/plan/delta",
    "mcpServer/startupStatus/updated",
    "remoteControl/status/changed",
    "skills/changed",
    "thread/name/updated",
    "thread/readState/changed",
    "thread/settings/updated",
    "thread/status/changed",
    "turn/diff/updated",
];

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Initialize {
    client_info: ClientInfo,
    capabilities: Capabilities,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Capabilities {
    experimental_api: bool,
    opt_out_notification_methods: &'static [&'static str],
}

#[derive(Serialize)]
struct Initialized {}

methods! {
    Initialize => "initialize",
    Initialized => "initialized",
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Server {
    user_agent: String,
    codex_home: Option<String>,
}

pub fn greeting() -> Initialize {
    let capabilities = Capabilities { experimental_api: true, opt_out_notification_methods: UNUSED_NOTIFICATIONS };
    Initialize { client_info: CLIENT, capabilities }
}

pub fn greeted(reply: Reply, link: &mut Link) -> Result<(), String> {
    let server: Server = reply.parse().map_err(|error| text::handshake_failed(error.cause()))?;
    // A Codex that is built from source calls itself 0.0.0.
    if let Some(found) = server.codex_version().filter(|found| *found < OLDEST_CODEX && *found != [0; 3]) {
        let dotted = |version: [u32; 3]| version.map(|part| part.to_string()).join(".");
        return Err(text::codex_too_old(dotted(found), dotted(OLDEST_CODEX)));
    }
    link.notify(&Initialized {});
    Ok(())
}

impl Server {
    /// Codex gives its version after the client's name, and never its own name. Servers derived
    /// from it show themselves by another name or another home folder.
    fn codex_version(&self) -> Option<[u32; 3]> {
        let agent = self.user_agent.to_lowercase();
        let (product, rest) = agent.split_once('/')?;
        let home = self.codex_home.as_deref().and_then(|home| home.rsplit(['/', '\\']).next());
        let is_codex = (product == CLIENT.name || product.starts_with("codex"))
            && !agent.contains("trae")
            && home.is_none_or(|home| home.to_lowercase().contains("codex"));
        let mut parts = rest.split(|c: char| !c.is_ascii_digit()).map(|part| part.parse().ok());
        is_codex.then_some([parts.next()??, parts.next()??, parts.next()??])
    }
}
