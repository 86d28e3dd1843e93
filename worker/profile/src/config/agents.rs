//! The `agents` section, and the agents that there are without one.

use std::path::{Path, PathBuf};

use agentbot_model::text::config as text;
use agentbot_model::{Failure, PermissionMode, Protocol, Settings, nearest};

use super::section::{Field, Section};
use super::values::choice;
use crate::known::{self, KNOWN, Known};
use crate::launch::find_program;
use crate::secrets::ChannelSecrets;
use crate::{Environment, Profile};

const DEMO: &str = "demo";
const KINDS: [(&str, Protocol); 3] =
    [("app-server", Protocol::AppServer), ("codex", Protocol::AppServer), ("acp", Protocol::Acp)];
const MODES: [(&str, PermissionMode); 3] =
    [("readonly", PermissionMode::Readonly), ("confirm", PermissionMode::Confirm), ("auto", PermissionMode::Auto)];

#[derive(Clone)]
pub struct AgentConfig {
    pub name: String,
    pub title: String,
    pub protocol: Protocol,
    pub defaults: Settings,
    pub(crate) program: Program,
    pub(crate) args: Vec<String>,
    pub(crate) env: Environment,
}

#[derive(Clone)]
pub(crate) enum Program {
    /// agentbot's own executable.
    Own,
    /// A name to find on PATH, or an absolute path.
    Named(PathBuf),
}

impl AgentConfig {
    fn new(name: &str, protocol: Protocol, program: Program, args: &[&str]) -> Self {
        Self {
            name: name.to_owned(),
            title: name.to_owned(),
            protocol,
            defaults: Settings::default(),
            program,
            args: args.iter().map(|&arg| arg.to_owned()).collect(),
            env: Environment::default(),
        }
    }

    fn known(known: &Known) -> Self {
        let program = Program::Named(known.program.into());
        Self { title: known.title.to_owned(), ..Self::new(known.name, known.protocol, program, known.args) }
    }

    fn demo() -> Self {
        Self { title: text::demo_title(), ..Self::new(DEMO, Protocol::Acp, Program::Own, &["demo-agent"]) }
    }
}

/// `wanted` is the default agent. A known one counts as installed, so that under a short PATH the
/// server still starts and can name the missing program in chat.
pub fn read(
    section: &Section,
    wanted: Option<&str>,
    profile: &Profile,
    secrets: &ChannelSecrets,
) -> Result<Vec<AgentConfig>, Failure> {
    let mut agents = section.fields().map(|field| agent(&field, profile, secrets)).collect::<Result<Vec<_>, _>>()?;
    if agents.is_empty() {
        let is_installed = |known: &Known| find_program(Path::new(known.program), section.source.variables).is_some();
        let present = known::usual().filter(|known| wanted == Some(known.name) || is_installed(known));
        agents.extend(present.map(AgentConfig::known));
    }
    if !agents.iter().any(|agent| agent.name == DEMO) {
        agents.push(AgentConfig::demo());
    }
    Ok(agents)
}

fn agent(field: &Field, profile: &Profile, secrets: &ChannelSecrets) -> Result<AgentConfig, Failure> {
    let name = field.key();
    let mut section = field.section()?;
    let kind = section.value("kind", |value, key| choice(value, key, &KINDS))?;
    let command = section.text("command")?.map(|command| program(&command, profile));
    let title = section.text("title")?;
    let args = section.field("args").map(|args| arguments(&args, secrets)).transpose()?;
    let env = variables(&section.section("env")?, secrets)?;
    let defaults = defaults(section.section("defaults")?)?;
    section.finish();

    let base = implied(name, kind.unwrap_or(known::usual_protocol(name)), command).ok_or_else(|| {
        let names = known::usual().map(|known| known.name).chain([DEMO]).filter(|known| *known != name);
        field.fault(text::needs_command(field.shown_key(), nearest(name, names).unwrap_or_default()))
    })?;
    let (title, args) = (title.unwrap_or(base.title), args.unwrap_or(base.args));
    Ok(AgentConfig { name: name.to_owned(), title, args, env, defaults, ..base })
}

/// What follows from an agent's name, or else from its program's.
fn implied(name: &str, protocol: Protocol, command: Option<PathBuf>) -> Option<AgentConfig> {
    let mut candidates = KNOWN.iter().filter(|known| known.protocol == protocol);
    let by_name = candidates.clone().find(|known| known.name.eq_ignore_ascii_case(name)).map(AgentConfig::known);
    match (by_name, command) {
        (Some(agent), None) => Some(agent),
        (Some(agent), Some(command)) => Some(AgentConfig { program: Program::Named(command), ..agent }),
        (None, Some(command)) => {
            let by_program = candidates.find(|known| command.file_stem().is_some_and(|stem| stem == known.program));
            Some(AgentConfig::new(name, protocol, Program::Named(command), by_program.map_or(&[], |known| known.args)))
        }
        (None, None) => (name == DEMO && protocol == Protocol::Acp).then(AgentConfig::demo),
    }
}

fn program(command: &str, profile: &Profile) -> PathBuf {
    if command.contains(std::path::is_separator) { profile.resolve(command) } else { command.into() }
}

fn arguments(field: &Field, secrets: &ChannelSecrets) -> Result<Vec<String>, Failure> {
    let args = field.list()?;
    if args.iter().any(|arg| secrets.are_in(arg)) {
        return Err(field.fault(text::secret_in_arguments(&field.name)));
    }
    Ok(args)
}

fn variables(section: &Section, secrets: &ChannelSecrets) -> Result<Environment, Failure> {
    let mut env = Environment::default();
    for field in section.fields() {
        if field.key().is_empty() || field.key() != field.shown_key() {
            return Err(field.fault(text::want_variable_name(&field.name)));
        }
        let value = field.text()?;
        if secrets.leak_through(field.key(), &value) {
            field.warn(|| text::secret_withheld(&field.name));
        } else {
            env.set(field.key(), value);
        }
    }
    Ok(env)
}

fn defaults(mut section: Section) -> Result<Settings, Failure> {
    let settings = Settings {
        model_provider: section.text("modelProvider")?,
        model: section.text("model")?,
        reasoning_effort: section.text("reasoningEffort")?,
        permission_mode: section.value("permissionMode", |value, key| choice(value, key, &MODES))?.unwrap_or_default(),
    };
    section.finish();
    Ok(settings)
}
