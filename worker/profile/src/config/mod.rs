//! What `config.yaml` means.

mod agents;
mod channels;
mod edit;
mod expand;
mod group_names;
mod section;
mod tree;
mod values;
mod yaml;

use std::path::{Path, PathBuf};
use std::time::Duration;

use agentbot_model::text::{Language, config as text};
use agentbot_model::{Failure, Secrets, is_protected, nearest};
use glob::{MatchOptions, Pattern};

pub use self::agents::AgentConfig;
pub(crate) use self::agents::Program;
pub use self::channels::FeishuConfig;
pub(crate) use self::edit::Draft;
pub use self::group_names::{GroupName, GroupNames};
use self::section::{Section, Source};
use self::values::{choice, flag};
use crate::secrets::{self, ChannelSecrets};
use crate::{Environment, Profile, locale_language};

const DATABASE: &str = "agentbot.db";
const IDLE_TIMEOUT: Duration = Duration::from_secs(30 * 60);

#[derive(Clone)]
pub struct Config {
    pub feishu: Option<FeishuConfig>,
    /// In file order, and never empty.
    pub agents: Vec<AgentConfig>,
    pub default_agent: String,
    pub default_cwd: Option<PathBuf>,
    /// How long an agent's process may be idle before it is ended.
    pub idle_timeout: Duration,
    pub database: PathBuf,
    pub log_level: LogLevel,
    pub log_path: PathBuf,
    pub language: Language,
    pub secrets: Secrets,
    pub(crate) protected_files: Vec<Pattern>,
    pub warnings: Vec<String>,
    /// The environment over `.env`.
    pub(crate) variables: Environment,
    pub(crate) channel_secrets: ChannelSecrets,
}

impl Config {
    /// Whether a file, with its links resolved, needs the owner's click to leave the computer.
    pub fn protects(&self, profile: &Profile, path: &Path) -> bool {
        let beside = |name| self.database.with_file_name(name);
        let ours = [
            profile.data(),
            profile.config_file().to_owned(),
            self.database.clone(),
            beside("agentbot.db-wal"),
            beside("agentbot-backups"),
        ];
        let ours: Vec<_> = ours.iter().filter_map(|path| dunce::canonicalize(path).ok()).collect();
        let options = MatchOptions { case_sensitive: false, require_literal_separator: true, ..MatchOptions::new() };
        let listed = |path| self.protected_files.iter().any(|pattern| pattern.matches_path_with(path, options));
        is_protected(path, &ours) || path.ancestors().any(listed)
    }

    pub fn agent(&self, name: &str) -> Result<&AgentConfig, Failure> {
        self.agents.iter().find(|agent| agent.name == name).ok_or_else(|| {
            let names = self.agents.iter().map(|agent| agent.name.as_str());
            Failure::user(text::no_such_agent(name, nearest(name, names).unwrap_or_default()))
        })
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum LogLevel {
    Trace,
    Debug,
    #[default]
    Info,
    Warn,
    Error,
}

/// `fatal` and `silent` are the quietest levels of Node.js loggers.
const LEVELS: [(&str, LogLevel); 7] = [
    ("trace", LogLevel::Trace),
    ("debug", LogLevel::Debug),
    ("info", LogLevel::Info),
    ("warn", LogLevel::Warn),
    ("error", LogLevel::Error),
    ("fatal", LogLevel::Error),
    ("silent", LogLevel::Error),
];

pub(crate) fn read(profile: &Profile, content: &str, dotenv: &Environment) -> Result<Config, Failure> {
    let tree = yaml::parse(profile.config_file(), content)?;
    let variables = variables(profile, dotenv);
    let source = Source { path: profile.config_file(), variables: &variables, warnings: Default::default() };
    let config = interpret(Section::root(&source, &tree)?, profile, dotenv);
    let warnings = source.warnings.take();
    match config {
        Ok(config) => Ok(Config { warnings, ..config }),
        // A misspelt key is often the cause of a missing value.
        Err(failure) => Err(warnings.into_iter().fold(failure, Failure::hint)),
    }
}

/// The `language` key alone, whatever is wrong with the others.
pub(crate) fn language(profile: &Profile, content: &str, dotenv: &Environment) -> Option<Language> {
    let tree = yaml::parse(profile.config_file(), content).ok()?;
    let variables = variables(profile, dotenv);
    let source = Source { path: profile.config_file(), variables: &variables, warnings: Default::default() };
    Section::root(&source, &tree).ok()?.value("language", values::language).ok()?
}

fn variables(profile: &Profile, dotenv: &Environment) -> Environment {
    let mut inherited = profile.env.clone();
    inherited.retain(|name, _| profile.inherits_credentials() || !secrets::is_channel_variable(name));
    inherited.over(dotenv)
}

fn interpret(mut root: Section, profile: &Profile, dotenv: &Environment) -> Result<Config, Failure> {
    let variables = root.source.variables.clone();
    let (feishu, channel_secrets) = channels(&mut root, profile, dotenv)?;
    let mut defaults = root.section("defaults")?;
    let wanted = defaults.text("agent")?;
    let agents = agents::read(&root.section("agents")?, wanted.as_deref(), profile, &channel_secrets)?;
    let (log_level, log_path) = logging(root.section("logging")?, profile)?;
    let environments = [&profile.env, dotenv].into_iter().chain(agents.iter().map(|agent| &agent.env));
    let secrets = environments.flat_map(secrets::found_in).chain(channel_secrets.values());
    let config = Config {
        feishu,
        default_agent: default_agent(&mut defaults, &agents)?,
        default_cwd: default_cwd(&mut defaults, profile)?,
        idle_timeout: defaults.value("idleTimeout", values::duration)?.unwrap_or(IDLE_TIMEOUT),
        database: database(root.section("storage")?, profile)?,
        log_level,
        log_path,
        language: root.value("language", values::language)?.unwrap_or_else(|| locale_language(&profile.env)),
        secrets: Secrets::new(secrets.map(str::to_owned)),
        protected_files: protected_files(&mut root, profile)?,
        warnings: Vec::new(),
        agents,
        variables,
        channel_secrets,
    };
    defaults.finish();
    check_unused(&mut root)?;
    root.finish();
    Ok(config)
}

fn channels(
    root: &mut Section,
    profile: &Profile,
    dotenv: &Environment,
) -> Result<(Option<FeishuConfig>, ChannelSecrets), Failure> {
    let mut secrets = ChannelSecrets::default();
    secrets.add_from(&profile.env);
    secrets.add_from(dotenv);
    let feishu = channels::feishu(root.section("feishu")?, profile, dotenv, &mut secrets)?;
    channels::unavailable(root.section("telegram")?, "Telegram", &[("botToken", "TELEGRAM_BOT_TOKEN")], &mut secrets)?;
    let slack_tokens = [("botToken", "SLACK_BOT_TOKEN"), ("appToken", "SLACK_APP_TOKEN")];
    channels::unavailable(root.section("slack")?, "Slack", &slack_tokens, &mut secrets)?;
    Ok((feishu, secrets))
}

fn default_agent(defaults: &mut Section, agents: &[AgentConfig]) -> Result<String, Failure> {
    let names: Vec<_> = agents.iter().map(|agent| (agent.name.as_str(), agent.name.as_str())).collect();
    let named = defaults.value("agent", |value, key| choice(value, key, &names))?;
    Ok(named.or(names.first().map(|&(name, _)| name)).unwrap_or_default().to_owned())
}

/// A missing folder is only a warning: it may be on a disk that comes and goes.
fn default_cwd(defaults: &mut Section, profile: &Profile) -> Result<Option<PathBuf>, Failure> {
    let typed = defaults.text("cwd")?.filter(|typed| Path::new(typed) != Path::new("."));
    let folder = typed.map(|typed| profile.resolve(&typed));
    if let Some(field) = defaults.field("cwd")
        && folder.as_ref().is_some_and(|folder| !folder.is_dir())
    {
        field.warn(|| text::no_such_folder(&field.name));
    }
    Ok(folder)
}

/// A pattern that is not absolute matches at any depth.
fn protected_files(root: &mut Section, profile: &Profile) -> Result<Vec<Pattern>, Failure> {
    let Some(field) = root.field("protectedFiles") else { return Ok(Vec::new()) };
    let patterns = field.list()?.into_iter().map(|typed| {
        let whole = Path::new("**").join(profile.expand_home(&typed)).components().collect::<PathBuf>();
        Pattern::new(&whole.to_string_lossy()).map_err(|_| field.fault(text::bad_pattern(&field.name, &typed)))
    });
    patterns.collect()
}

/// `sqlitePath` may name the Node.js agent-bot's database, so only its folder is used.
fn database(mut storage: Section, profile: &Profile) -> Result<PathBuf, Failure> {
    let database = match storage.text("sqlitePath")? {
        Some(typed) if typed.ends_with(std::path::is_separator) => profile.resolve(&typed).join(DATABASE),
        Some(typed) => profile.resolve(&typed).with_file_name(DATABASE),
        None => profile.data().join(DATABASE),
    };
    storage.finish();
    Ok(database)
}

fn logging(mut logging: Section, profile: &Profile) -> Result<(LogLevel, PathBuf), Failure> {
    let level = logging.value("level", |value, key| choice(value, key, &LEVELS))?.unwrap_or_default();
    let path = logging.text("path")?.map_or_else(|| profile.default_log_path(), |typed| profile.resolve(&typed));
    logging.finish();
    Ok((level, path))
}

/// These keys are accepted but have no effect.
fn check_unused(root: &mut Section) -> Result<(), Failure> {
    let mut viewer = root.section("fileViewer")?;
    viewer.value("enabled", flag)?;
    viewer.text("host")?;
    viewer.value("port", values::port)?;
    viewer.value("publicBaseUrl", values::url)?;
    viewer.finish();
    let mut updates = root.section("updates")?;
    updates.accept(&["enabled"]);
    updates.finish();
    root.accept(&["console", "terminal"]);
    Ok(())
}
