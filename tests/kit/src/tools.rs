//! The real agents and Node.js that `tests/run` installs, and how to run them offline.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::json;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RealAgent {
    Codex,
    Opencode,
    /// Claude Code, through its ACP adapter.
    Claude,
}

/// How to start an agent.
#[derive(Clone, Debug)]
pub struct Launch {
    pub program: PathBuf,
    pub args: Vec<String>,
    /// What it needs besides `PATH`, `HOME` and `TMPDIR`.
    pub env: Vec<(String, String)>,
}

impl Launch {
    /// The command with an otherwise empty environment, for running the agent without the product.
    pub fn command(&self, home: &Path) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.args).env_clear().envs(base_environment(home)).envs(self.env.clone()).current_dir(home);
        command
    }
}

pub(crate) fn base_environment(home: &Path) -> Vec<(String, String)> {
    fs::create_dir_all(home.join("tmp")).unwrap();
    let home = home.display();
    pairs(&[("PATH", "/usr/bin:/bin"), ("HOME", &home.to_string()), ("TMPDIR", &format!("{home}/tmp"))])
}

impl RealAgent {
    /// Its name in `config.yaml`.
    pub fn name(self) -> &'static str {
        match self {
            RealAgent::Codex => "codex",
            RealAgent::Opencode => "opencode",
            RealAgent::Claude => "claude",
        }
    }

    /// Writes the agent's own settings into a scratch home: the model at `model_url`, no updates, no telemetry.
    /// They leave permissions as installed: opencode and Claude ask nothing until their client makes them.
    pub fn prepare(self, home: &Path, model_url: &str) -> Launch {
        match self {
            RealAgent::Codex => codex(home, model_url),
            RealAgent::Opencode => opencode(home, model_url),
            RealAgent::Claude => claude(model_url),
        }
    }
}

fn codex(home: &Path, model_url: &str) -> Launch {
    write(&home.join(".codex/config.toml"), &include_str!("codex.toml").replace("MODEL_URL", model_url));
    // The npm launcher only adds a process and its start-up time.
    let vendor = installed(&format!("@openai/codex-{}/vendor", platform()));
    let target = fs::read_dir(vendor).unwrap().next().unwrap().unwrap().path();
    Launch { program: target.join("bin/codex"), args: vec!["app-server".into()], env: Vec::new() }
}

fn opencode(home: &Path, model_url: &str) -> Launch {
    let model = json!({"limit": {"context": 100_000, "output": 4000},
        "modalities": {"input": ["text", "image"], "output": ["text"]}});
    let provider = json!({"npm": "@ai-sdk/openai-compatible", "models": {"mock-model": model},
        "options": {"baseURL": format!("{model_url}/v1"), "apiKey": "dummy"}});
    let config = json!({"model": "mock/mock-model", "autoupdate": false, "share": "disabled",
        "enabled_providers": ["mock"], "provider": {"mock": provider}});
    write(&home.join(".config/opencode/opencode.json"), &config.to_string());
    let env = pairs(&[
        ("OPENCODE_PURE", "1"),
        ("OPENCODE_DISABLE_AUTOUPDATE", "1"),
        ("OPENCODE_DISABLE_MODELS_FETCH", "1"),
        ("OPENCODE_DISABLE_DEFAULT_PLUGINS", "1"),
        ("OPENCODE_DISABLE_LSP_DOWNLOAD", "1"),
        ("npm_config_offline", "true"),
    ]);
    // Without its install script the npm launcher is a stub.
    Launch { program: installed(&format!("opencode-{}/bin/opencode", platform())), args: vec!["acp".into()], env }
}

fn claude(model_url: &str) -> Launch {
    let path = format!("{}:/usr/bin:/bin", node().parent().unwrap().display());
    let env = pairs(&[
        ("PATH", &path),
        ("ANTHROPIC_API_KEY", "dummy"),
        ("ANTHROPIC_BASE_URL", model_url),
        ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
        ("CLAUDE_CODE_DISABLE_NONSTREAMING_FALLBACK", "1"),
        ("CLAUDE_CODE_MAX_RETRIES", "0"),
        ("CLAUDE_CODE_ENABLE_TASKS", "0"),
        ("CLAUDE_CODE_ENABLE_TODO_TOOLS", "1"),
        ("DISABLE_AUTOUPDATER", "1"),
        ("DISABLE_TELEMETRY", "1"),
    ]);
    Launch { program: installed(".bin/claude-agent-acp"), args: Vec::new(), env }
}

/// The pinned Node.js.
pub fn node() -> PathBuf {
    installed(&format!("node-{}/bin/node", platform()))
}

fn installed(path: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("tools").join("node_modules").join(path);
    assert!(path.exists(), "{} is missing; tests/run installs it", path.display());
    path
}

/// As npm spells it.
fn platform() -> String {
    format!("{}-{}", std::env::consts::OS, std::env::consts::ARCH.replace("x86_64", "x64").replace("aarch64", "arm64"))
}

pub(crate) fn write(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

fn pairs(pairs: &[(&str, &str)]) -> Vec<(String, String)> {
    pairs.iter().map(|&(name, value)| (name.into(), value.into())).collect()
}
