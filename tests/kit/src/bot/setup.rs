//! A bot's scratch home and the files in it.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;
use serde_yaml::Value;

use super::Bot;
use crate::feishu::{APP_SECRET, OWNER};
use crate::tools::{base_environment, write};
use crate::{Feishu, Launch, Model, RealAgent};

/// Describes a [`Bot`]. The first agent named is the default; with none, it is `demo`.
#[must_use = "a setup does nothing until it is built or started"]
pub struct Setup {
    bot: Bot,
    config: Value,
    dotenv: String,
    has_profile: bool,
}

impl Setup {
    pub fn new(exe: impl AsRef<Path>) -> Setup {
        // Under /tmp whatever TMPDIR says, so that the paths of sockets stay short.
        let scratch = tempfile::Builder::new().prefix("bot-").tempdir_in("/tmp").unwrap();
        let home = scratch.path().canonicalize().unwrap();
        let env = base_environment(&home);
        let bot = Bot { exe: exe.as_ref().into(), env, home, _scratch: scratch };
        fs::create_dir(bot.project()).unwrap();
        Setup { bot, config: Value::Mapping(Default::default()), dotenv: String::new(), has_profile: true }
    }

    /// See [`Bot::home`].
    pub fn home(&self) -> &Path {
        self.bot.home()
    }

    /// See [`Bot::project`].
    pub fn project(&self) -> PathBuf {
        self.bot.project()
    }

    /// Connects to this fake, with the credentials and the owner in `.env`.
    pub fn feishu(self, feishu: &Feishu) -> Setup {
        self.merge(json!({"feishu": {"domain": feishu.url()}}))
            .dotenv(&format!("FEISHU_APP_ID={}", feishu.app_id()))
            .dotenv(&format!("FEISHU_APP_SECRET={APP_SECRET}"))
            .dotenv(&format!("FEISHU_USER_OPEN_ID={OWNER}"))
    }

    /// Adds a real agent under its usual name, with this model behind it.
    pub fn real_agent(self, agent: RealAgent, model: &Model) -> Setup {
        let launch = agent.prepare(self.home(), &model.url());
        self.agent(agent.name(), launch)
    }

    /// Adds any command as an agent. It speaks ACP unless its name is `codex` or [`Setup::yaml`] gives it a `kind`.
    pub fn agent(self, name: &str, launch: Launch) -> Setup {
        let env: serde_json::Map<_, _> = launch.env.into_iter().map(|(name, value)| (name, value.into())).collect();
        self.merge(json!({"agents": {name: {"command": launch.program, "args": launch.args, "env": env}}}))
    }

    /// Adds the built-in agent.
    pub fn demo(self) -> Setup {
        self.yaml("agents: {demo: }")
    }

    /// New tasks start in [`Bot::project`], not each in a fresh folder.
    pub fn in_project(self) -> Setup {
        let project = self.project();
        self.merge(json!({"defaults": {"cwd": project}}))
    }

    /// Merges YAML into `config.yaml`, at any depth: `agents: {codex: {defaults: {permissionMode: auto}}}`.
    #[track_caller]
    pub fn yaml(mut self, yaml: &str) -> Setup {
        merge(&mut self.config, serde_yaml::from_str(yaml).unwrap());
        self
    }

    /// Adds a line to `.env`.
    pub fn dotenv(mut self, line: &str) -> Setup {
        self.dotenv += &format!("{line}\n");
        self
    }

    /// Sets a variable for every command, and so for the server.
    pub fn env(mut self, name: &str, value: &str) -> Setup {
        self.bot.env.push((name.into(), value.into()));
        self
    }

    /// As after a fresh install: no profile folder, no files and no `AGENT_BOT_HOME`.
    pub fn without_profile(self) -> Setup {
        Setup { has_profile: false, ..self }
    }

    /// Writes the files, and starts nothing.
    pub fn build(self) -> Bot {
        if !self.has_profile {
            return self.bot;
        }
        let Setup { mut bot, config, dotenv, .. } =
            if self.config.get("agents").is_some() { self } else { self.demo() };
        bot.env.insert(0, ("AGENT_BOT_HOME".into(), bot.profile().display().to_string()));
        write(&bot.config_file(), &serde_yaml::to_string(&config).unwrap());
        write(&bot.profile().join(".env"), &dotenv);
        fs::create_dir_all(bot.faults()).unwrap();
        bot
    }

    /// Writes the files and starts the server.
    #[track_caller]
    pub fn start(self) -> Bot {
        let bot = self.build();
        bot.start();
        bot
    }

    fn merge(mut self, more: serde_json::Value) -> Setup {
        merge(&mut self.config, serde_yaml::to_value(more).unwrap());
        self
    }
}

pub(super) fn merge(base: &mut Value, more: Value) {
    match (base, more) {
        (Value::Mapping(base), Value::Mapping(more)) => {
            for (key, value) in more {
                merge(base.entry(key).or_insert(Value::Null), value);
            }
        }
        (base, more) => *base = more,
    }
}
