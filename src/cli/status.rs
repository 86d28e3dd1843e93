//! `agentbot server status`

use std::process::ExitCode;

use agentbot_model::control::{AgentHealth, ChannelHealth, Health, LinkState};
use agentbot_model::text::{self as common, cli as text};
use agentbot_model::{Block, Failure, Tone, View};
use jiff::Timestamp;
use serde::Serialize;

use super::Format;
use crate::client::{BRIEFLY, CallError};
use crate::context::{Context, usable_config};
use crate::output;
use crate::render::Typing;
use crate::server::{Server, hears};
use crate::supervisor::crash;
use crate::supervisor::protocol::{Facts, Order};

const DOWN: u8 = 3;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    running: bool,
    /// A message sent now would be heard and acted on.
    ready: bool,
    pid: Option<u32>,
    worker_pid: Option<u32>,
    started_at: Option<Timestamp>,
    version: Option<String>,
    feishu_app_id: Option<String>,
    console_only: bool,
    #[serde(flatten)]
    health: Health,
    last_crash: Option<crash::Summary>,
    /// Whether `health` came from a worker.
    #[serde(skip)]
    heard: bool,
}

pub async fn run(cx: &Context, format: Format) -> Result<ExitCode, Failure> {
    let status = gather(cx).await?;
    match format {
        Format::Json => output::json(&status),
        Format::Text => output::result(output::result_page().view(&status.view(), &Typing::Shell(None))),
    }
    Ok(if status.running { ExitCode::SUCCESS } else { ExitCode::from(DOWN) })
}

pub async fn gather(cx: &Context) -> Result<Status, Failure> {
    let server = Server::new(cx)?;
    let feishu_app_id = usable_config(&cx.profile).ok().and_then(|config| config.feishu).map(|feishu| feishu.app_id);
    let mut status = Status { feishu_app_id, last_crash: crash::last(&cx.profile), ..Status::default() };
    match server.order(&Order::Status, BRIEFLY).await {
        Ok(Some(answer)) => status.learn(&server, answer.facts).await,
        Ok(None) => {}
        Err(failure) => {
            status.running = true;
            status.health.problems.push(failure.message);
        }
    }
    if let Err(broken) = cx.config()
        && !status.health.problems.iter().any(|problem| problem.contains(&broken.message))
    {
        status.health.problems.push(broken.message);
    }
    Ok(status)
}

impl Status {
    async fn learn(&mut self, server: &Server, facts: Facts) {
        let health = match facts.failure {
            Some(failure) => Err(failure.to_string()),
            None if !facts.worker_ready => Err(text::worker_starting()),
            None => server.worker.health().await.map_err(|error| match error {
                CallError::Failed(failure) => failure.to_string(),
                CallError::Down | CallError::Silent => text::worker_silent(),
            }),
        };
        self.heard = health.is_ok();
        self.health = health.unwrap_or_else(|problem| Health { problems: vec![problem], ..Health::default() });
        if let Some(cause) = facts.safe_mode {
            self.health.safe_mode = true;
            if !self.health.problems.iter().any(|problem| problem.contains(&cause)) {
                self.health.problems.push(text::safe_mode(cause));
            }
        }
        let channels_off = facts.console_only && self.feishu_app_id.is_some();
        self.health.problems.extend(channels_off.then(text::channels_off));
        self.ready = self.heard
            && !self.health.safe_mode
            && !self.health.blocked
            && !channels_off
            && self.health.channels.iter().all(hears);
        self.running = true;
        self.pid = Some(facts.pid);
        self.worker_pid = facts.worker_pid;
        self.started_at = Some(facts.started_at);
        self.version = Some(facts.version);
        self.console_only = facts.console_only;
    }

    fn view(&self) -> View {
        let (title, tone) = match self {
            Self { running: false, .. } => (text::status_down(), Tone::Neutral),
            Self { ready: false, .. } => (text::status_not_ready(), Tone::Danger),
            _ if !self.health.problems.is_empty() => (text::status_troubled(), Tone::Warning),
            _ => (text::status_ready(), Tone::Success),
        };
        let mut fields = Vec::new();
        fields.extend(self.health.problems.iter().map(|problem| (text::label_problem(), problem.clone())));
        if let (Some(pid), Some(version), Some(started_at)) = (self.pid, &self.version, self.started_at) {
            fields.push((text::label_server(), text::server_line(version, pid, ago(started_at))));
        }
        fields.extend(self.worker_pid.map(|pid| (text::label_worker(), format!("pid {pid}"))));
        if self.heard {
            fields.extend(work(&self.health));
        }
        let crash = self.last_crash.as_ref();
        fields.extend(crash.map(|crash| (text::label_last_crash(), format!("{} · {}", ago(crash.at), crash.cause))));
        let note = if self.running { self.console_only.then(text::console_only) } else { Some(text::hint_start()) };
        View::titled(title).tone(tone).with(Block::Fields(fields)).extend(note.map(Block::Note))
    }
}

fn work(health: &Health) -> Vec<(String, String)> {
    let mut fields: Vec<_> = health.channels.iter().map(|link| (link.channel.to_string(), link_line(link))).collect();
    if fields.is_empty() {
        fields.push((text::label_channels(), text::none()));
    }
    let agents: Vec<_> = health.agents.iter().map(agent_line).collect();
    fields.push((text::label_agents(), agents.join("\n")));
    fields.push((text::label_turns(), text::turns_line(health.running_turns, health.waiting_approvals)));
    if health.running_commands > 0 {
        fields.push((common::shell::label_commands(), common::shell::count_running(health.running_commands)));
    }
    fields.push((text::label_messages(), text::messages_line(health.undelivered, health.set_aside)));
    fields
}

pub fn describe(link: &ChannelHealth) -> String {
    let state = match link.state {
        LinkState::Connecting => text::link_connecting(&link.account),
        LinkState::Connected => text::link_connected(&link.account),
        LinkState::Degraded => text::link_degraded(&link.account),
        LinkState::Reconnecting => text::link_reconnecting(&link.account),
        LinkState::Refused => text::link_refused(&link.account),
    };
    link.cause.as_ref().map_or_else(|| state.clone(), |cause| format!("{state} · {cause}"))
}

fn link_line(link: &ChannelHealth) -> String {
    let when = |at: Option<Timestamp>| at.map_or_else(text::never, ago);
    let traffic = text::link_traffic(when(link.last_frame_at), when(link.last_event_at));
    [describe(link), traffic, link.describe_calls()].join("\n")
}

fn agent_line(agent: &AgentHealth) -> String {
    match agent.pid {
        Some(pid) => text::agent_running(&agent.name, pid, agent.running_turns),
        None => text::agent_resting(&agent.name),
    }
}

fn ago(at: Timestamp) -> String {
    common::ago(common::duration(Timestamp::now().duration_since(at)))
}
