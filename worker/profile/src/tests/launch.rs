#![cfg(unix)]

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use agentbot_model::Failure;

use super::{CREDENTIALS, SECRET, User};
use crate::Launch;

impl User {
    fn install(&self, programs: &[&str]) -> &Self {
        for program in programs {
            self.write(program, "#!/bin/sh\n");
            fs::set_permissions(self.home.join(program), Permissions::from_mode(0o755)).unwrap();
        }
        self
    }

    fn launch(&self, agent: &str) -> Result<Launch, Failure> {
        self.profile().launch(&self.load(), agent, &self.home.join("ours/agentbot"), Some("ou_bot"))
    }

    fn command(&self, agent: &str) -> String {
        let launch = self.launch(agent).unwrap();
        self.shorten(format!("{} {:?}", launch.program.display(), launch.args))
    }

    fn agents(&self) -> (String, Vec<String>) {
        let config = self.load();
        (config.default_agent, config.agents.into_iter().map(|agent| agent.name).collect())
    }

    fn opencode_rules(&self, agent: &str) -> Option<String> {
        let found = self.launch(agent).unwrap().env.into_iter().find(|(name, _)| name == "OPENCODE_PERMISSION");
        found.map(|(_, value)| value.into_string().unwrap())
    }
}

#[test]
fn installed_agents_are_used_when_none_is_configured() {
    let user = User::new();
    user.install(&["bin/qwen", "bin/traex", "bin/claude"]).write("bin/gemini", "not executable");
    assert_eq!(user.agents(), ("traex".into(), ["traex", "qwen", "demo"].map(String::from).into()));
    assert_eq!(user.command("traex"), r#"~/bin/traex ["app-server"]"#);
    assert_eq!(user.command("demo"), r#"~/ours/agentbot ["demo-agent"]"#);
    assert_eq!(user.config("agents:\n  kimi:").agents(), ("kimi".into(), vec!["kimi".into(), "demo".into()]));
}

#[test]
fn a_command_follows_from_the_name_kind_or_program() {
    let user = User::new();
    user.install(&["bin/codex-acp", "bin/gemini", "opt/my agent", ".agent-bot/tools/qwen", "own/kimi"]).config(
        "agents:
  codex: {kind: acp}
  work: {command: gemini}
  qwen: {command: ./tools/qwen}
  mine: {command: ~/opt/my agent, args: [--port, 0x10, $x]}
  kimi: {args: [], env: {PATH: '${HOME}/own'}}",
    );
    let commands = [
        "~/bin/codex-acp []",
        r#"~/bin/gemini ["--acp"]"#,
        r#"tools/qwen ["--acp"]"#,
        r#"~/opt/my agent ["--port", "0x10", "$x"]"#,
        "~/own/kimi []",
    ];
    assert_eq!(["codex", "work", "qwen", "mine", "kimi"].map(|agent| user.command(agent)), commands);
}

#[test]
fn a_missing_program_is_named_at_launch() {
    let failure = User::new().config("defaults: {agent: claude}").launch("claude").err().unwrap();
    let message =
        "The agent `claude` cannot start: the program `claude-agent-acp` was not found, or is not executable.";
    assert_eq!(failure.message, message);
}

#[test]
fn an_agent_gets_no_channel_secret_under_any_name() {
    let user = User::new().var("COPY", &format!("Bearer {SECRET}")).var("AGENT_BOT_STATE", "x").var("BOTH", "env");
    user.dotenv(format!(
        "{CREDENTIALS}FEISHU_USER_OPEN_ID=ou_me\nBOTH=file\nHTTPS_PROXY=http://proxy:1\nMODE=file\n\
         TELEGRAM_BOT_TOKEN=1:overridden\nOLD=1:overridden\nBOT=2:in-use-now"
    ));
    user.config(
        "telegram: {botToken: '${BOT}'}
agents:
  demo:
    env:
      MODE: 1
      SMUGGLED: x${FEISHU_APP_SECRET}
      SLACK_BOT_TOKEN: another",
    );
    user.profile().create_folders().unwrap();
    let env = user.launch("demo").unwrap().env;
    let env: Vec<_> =
        env.iter().map(|(name, value)| user.shorten(format!("{}={}", name.display(), value.display()))).collect();
    let expected = [
        "AGENT_BOT=1",
        "AGENT_BOT_AGENT_NAME=demo",
        "AGENT_BOT_CLI=~/ours/agentbot",
        "AGENT_BOT_CONFIG=config.yaml",
        "AGENT_BOT_HOME=~/.agent-bot",
        "AGENT_BOT_LARK_APP_ID=cli_a",
        "AGENT_BOT_LARK_BOT_OPEN_ID=ou_bot",
        "AGENT_BOT_LARK_USER_OPEN_ID=ou_me",
        "BASH_ENV=${AGENT_BOT_HOME}/data/bash_env",
        "BOTH=env",
        "HOME=~",
        "HTTPS_PROXY=http://proxy:1",
        "LANG=C",
        "MODE=1",
        "PATH=~/bin:~/ours",
    ];
    assert_eq!(env, expected);
    let withheld = "config.yaml:6: `agents.demo.env.SMUGGLED` is left out: agents are never given a channel's secret.";
    assert_eq!(user.warnings()[1], withheld);
    let fault = user.dotenv(CREDENTIALS).config("agents:\n  demo:\n    args: ['--key=${FEISHU_APP_SECRET}']").fault();
    assert_eq!(fault, "config.yaml:3: `agents.demo.args` holds a channel's secret, which agents are never given.");
}

#[test]
fn opencode_is_made_to_ask_however_it_is_started() {
    let user = User::new();
    user.install(&["bin/opencode", "bin/npx"]).config(
        "agents:
  opencode: {command: npx}
  a: {command: opencode}
  b: {command: npx, args: [opencode-ai@latest, acp]}
  other: {command: npx}",
    );
    let asking = Some(r#"{"bas?":{"*":"ask"},"edi?":{"*":"ask"},"webfetc?":{"*":"ask"},"tas?":"deny"}"#.to_owned());
    let rules = ["opencode", "a", "b", "other"].map(|agent| user.opencode_rules(agent));
    assert_eq!(rules, [asking.clone(), asking.clone(), asking, None]);
}

#[test]
fn opencode_keeps_the_users_denials() {
    let user = User::new().var("OPENCODE_PERMISSION", r#"{"web*": "deny"}"#);
    let user = user.var("OPENCODE_CONFIG_CONTENT", r#"{"permission": {"bash": {"git push*": "deny"}}}"#);
    user.install(&["bin/opencode"]).write(
        ".config/opencode/opencode.jsonc",
        r#"{ // mine
            "tools": {"write": false},
            "permission": {"bash": {"*": "allow", "rm *": "deny", "rm *.tmp": "allow",}} }"#,
    );
    let rules = concat!(
        r#"{"web*":"deny","bas?":{"*":"ask","rm *":"deny","rm *.tmp":"ask","git push*":"deny"},"#,
        r#""edi?":{"*":"deny"},"webfetc?":{"*":"deny"},"tas?":"deny"}"#
    );
    assert_eq!(user.opencode_rules("opencode").unwrap(), rules);
}
