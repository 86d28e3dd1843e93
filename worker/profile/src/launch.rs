//! What is run for an agent, and with which environment.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use agentbot_model::Failure;
use agentbot_model::text::config as text;

use crate::config::Program;
use crate::{Config, Environment, Profile, files, opencode, secrets};

pub struct Launch {
    pub program: PathBuf,
    pub args: Vec<String>,
    /// The whole environment.
    pub env: Vec<(OsString, OsString)>,
}

impl Profile {
    /// `exe` is our own executable.
    pub fn launch(
        &self,
        config: &Config,
        agent: &str,
        exe: &Path,
        bot_open_id: Option<&str>,
    ) -> Result<Launch, Failure> {
        let agent = config.agent(agent)?;
        let mut env: Environment = inherited_variables(config).iter().chain(agent.env.iter()).collect();
        for (name, value) in self.context(config, Some(&agent.name), bot_open_id) {
            env.set(name, value);
        }
        env.set("AGENT_BOT_CLI", exe);
        add_to_path(&mut env, exe.parent());
        // bash reads this after its profile, and expands the variable itself. One of the user's own is left in place.
        if env.get_os("BASH_ENV").is_none() && self.save_bash_env().is_ok() {
            env.set("BASH_ENV", "${AGENT_BOT_HOME}/data/bash_env");
        }
        if opencode::is_opencode(agent) {
            opencode::turn_asking_on(&mut env);
        }
        let program = match &agent.program {
            Program::Own => exe.to_owned(),
            Program::Named(program) => find_program(program, &env).ok_or_else(|| {
                Failure::user(text::program_missing(&agent.name, program.display()))
                    .hint(text::install_program(&agent.name, self.config_file().display()))
            })?,
        };
        let env = env.iter().map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
        Ok(Launch { program, args: agent.args.clone(), env })
    }

    fn save_bash_env(&self) -> Result<(), Failure> {
        files::save(&self.data().join("bash_env"), include_str!("bash_env.sh"))
    }

    /// What an agent is told of the profile and the bot.
    pub(crate) fn context<'a>(
        &'a self,
        config: &'a Config,
        agent: Option<&'a str>,
        bot_open_id: Option<&'a str>,
    ) -> impl Iterator<Item = (&'static str, &'a OsStr)> {
        let feishu = config.feishu.as_ref();
        let variables = [
            ("AGENT_BOT", Some(OsStr::new("1"))),
            ("AGENT_BOT_HOME", Some(self.home().as_os_str())),
            ("AGENT_BOT_CONFIG", Some(self.config_file().as_os_str())),
            ("AGENT_BOT_AGENT_NAME", agent.map(OsStr::new)),
            ("AGENT_BOT_LARK_APP_ID", feishu.map(|feishu| OsStr::new(&feishu.app_id))),
            ("AGENT_BOT_LARK_BOT_OPEN_ID", bot_open_id.map(OsStr::new)),
            ("AGENT_BOT_LARK_USER_OPEN_ID", feishu.and_then(|feishu| feishu.owner.as_ref()).map(OsStr::new)),
        ];
        variables.into_iter().filter_map(|(name, value)| Some((name, value?)))
    }
}

/// The user's variables that agents and shell commands may have.
pub(crate) fn inherited_variables(config: &Config) -> Environment {
    let mut inherited = config.variables.clone();
    inherited.retain(|name, value| {
        !secrets::is_channel_variable(name) && !name.starts_with("AGENT_BOT_") && !config.channel_secrets.are_in(value)
    });
    inherited
}

/// Lets an agent run `agentbot`. Our folder comes as late as it can, which is before another program
/// of that name, so as to hide no more of the user's.
pub(crate) fn add_to_path(env: &mut Environment, folder: Option<&Path>) {
    let path = env.get_os("PATH").filter(|path| !path.is_empty());
    let mut folders: Vec<_> = path.into_iter().flat_map(std::env::split_paths).collect();
    let namesake = find_program(Path::new("agentbot"), env);
    let first =
        folders.iter().position(|entry| [folder, namesake.as_deref().and_then(Path::parent)].contains(&Some(entry)));
    if let Some(folder) = folder.filter(|folder| first.is_none_or(|first| folders[first] != *folder)) {
        folders.insert(first.unwrap_or(folders.len()), folder.to_owned());
    }
    // A folder whose name holds the separator cannot be on any PATH.
    if let Ok(path) = std::env::join_paths(folders) {
        env.set("PATH", path);
    }
}

/// Relative entries of PATH are passed over: they would let a task's folder supply the agent.
pub(crate) fn find_program(program: &Path, env: &Environment) -> Option<PathBuf> {
    let folders = env.get_os("PATH").into_iter().flat_map(std::env::split_paths);
    let path = std::env::join_paths(folders.filter(|folder| folder.is_absolute())).ok();
    which::which_in(program, path.filter(|path| !path.is_empty()), ".").ok()
}
