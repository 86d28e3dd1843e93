//! The agents that need only their name in the configuration.

use agentbot_model::Protocol::{self, Acp, AppServer};

pub struct Known {
    pub name: &'static str,
    pub title: &'static str,
    pub protocol: Protocol,
    pub program: &'static str,
    pub args: &'static [&'static str],
}

const fn known(
    name: &'static str,
    title: &'static str,
    protocol: Protocol,
    program: &'static str,
    args: &'static [&'static str],
) -> Known {
    Known { name, title, protocol, program, args }
}

/// In order of preference. Other tools also go by the last few programs' names.
pub const KNOWN: &[Known] = &[
    known("codex", "Codex", AppServer, "codex", &["app-server"]),
    known("traex", "TraeX", AppServer, "traex", &["app-server"]),
    known("codex", "Codex", Acp, "codex-acp", &[]),
    known("traex", "TraeX", Acp, "traex", &["acp", "serve"]),
    known("claude", "Claude Code", Acp, "claude-agent-acp", &[]),
    known("opencode", "opencode", Acp, "opencode", &["acp"]),
    known("gemini", "Gemini CLI", Acp, "gemini", &["--acp"]),
    known("qwen", "Qwen Code", Acp, "qwen", &["--acp"]),
    known("kimi", "Kimi", Acp, "kimi", &["acp"]),
    known("auggie", "Auggie", Acp, "auggie", &["--acp"]),
    known("droid", "Factory Droid", Acp, "droid", &["exec", "--output-format", "acp"]),
    known("vibe", "Mistral Vibe", Acp, "vibe-acp", &[]),
    known("qoder", "Qoder", Acp, "qodercli", &["--acp"]),
    known("iflow", "iFlow", Acp, "iflow", &["--experimental-acp"]),
    known("cursor", "Cursor", Acp, "cursor-agent", &["acp"]),
    known("kiro", "Kiro", Acp, "kiro-cli-chat", &["acp"]),
    known("trae", "Trae CLI", Acp, "traecli", &["acp", "serve"]),
    known("codebuddy", "CodeBuddy", Acp, "codebuddy", &["--acp"]),
    known("openclaw", "OpenClaw", Acp, "openclaw", &["acp"]),
    known("copilot", "GitHub Copilot", Acp, "copilot", &["--acp", "--stdio"]),
    known("goose", "goose", Acp, "goose", &["acp"]),
];

/// Each agent once, in the protocol that its name implies.
pub fn usual() -> impl Iterator<Item = &'static Known> {
    KNOWN.iter().filter(|known| known.protocol == usual_protocol(known.name))
}

pub fn usual_protocol(name: &str) -> Protocol {
    KNOWN.iter().find(|known| known.name.eq_ignore_ascii_case(name)).map_or(Acp, |known| known.protocol)
}
