//! Which profile is meant, and where its files are.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use agentbot_model::Failure;
use agentbot_model::text::config as text;

use crate::{Environment, files, os};

pub(crate) const CONFIG_FILE: &str = "config.yaml";
pub(crate) const ENV_FILE: &str = ".env";

#[derive(Clone)]
pub struct Profile {
    home: PathBuf,
    config_file: PathBuf,
    origin: Origin,
    pub(crate) env: Environment,
}

/// What named the profile's folder.
#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Flag,
    /// `AGENT_BOT_HOME`, or the default.
    Environment,
    /// It is the folder of the configuration file, and may have other uses.
    ConfigFile,
}

impl Profile {
    /// Takes `--profile` and `--config`. Writes nothing.
    pub fn locate(profile: Option<&Path>, config: Option<&Path>, env: Environment) -> Result<Profile, Failure> {
        let variable = |name| env.get_os(name).filter(|value| !value.is_empty()).map(Path::new);
        let config = config.or(variable("AGENT_BOT_CONFIG").filter(|_| profile.is_none()));
        let config = config.map(|file| real_file(&expand_home(file, &env))).transpose()?;
        // A child process gets `--config` and another working folder, so beside a configuration
        // file only an absolute AGENT_BOT_HOME means the same to both.
        let named = variable("AGENT_BOT_HOME").map(|home| expand_home(home, &env));
        let named = named.filter(|home| config.is_none() || home.is_absolute());
        let (home, origin) = match (profile, named, config.as_deref().and_then(Path::parent)) {
            (Some(home), ..) => (expand_home(home, &env), Origin::Flag),
            (None, Some(home), _) => (home, Origin::Environment),
            (None, None, Some(folder)) => (folder.to_owned(), Origin::ConfigFile),
            (None, None, None) => (default_home(&env)?, Origin::Environment),
        };
        let home = real_folder(&home)?;
        Ok(Profile { config_file: config.unwrap_or_else(|| home.join(CONFIG_FILE)), home, origin, env })
    }

    /// The global flags with which a child process, in any folder, locates this profile.
    pub fn args(&self) -> Vec<OsString> {
        let mut args = Vec::new();
        if self.origin == Origin::Flag {
            args.extend(["--profile".into(), self.home.clone().into()]);
        }
        if self.origin != Origin::Flag || !self.has_usual_config() {
            args.extend(["--config".into(), self.config_file.clone().into()]);
        }
        args
    }

    /// Makes the profile's folders, and closes them and `.env` to other users.
    pub fn create_folders(&self) -> Result<(), Failure> {
        let folders = [self.data(), self.keepers(), self.logs(), self.workspaces()];
        folders.iter().try_for_each(|folder| files::create_folder(folder))?;
        let home = (self.origin != Origin::ConfigFile).then(|| self.home.clone());
        let env_file = Some(self.env_file()).filter(|file| file.is_file());
        let mut private = folders.into_iter().chain(home).chain(env_file);
        private.try_for_each(|path| os::tighten(&path).map_err(|error| files::cannot_write(&path, error)))
    }

    pub fn home(&self) -> &Path {
        &self.home
    }

    pub fn config_file(&self) -> &Path {
        &self.config_file
    }

    pub fn data(&self) -> PathBuf {
        self.home.join("data")
    }

    /// Holds a folder per keeper.
    pub fn keepers(&self) -> PathBuf {
        self.data().join("keepers")
    }

    /// Holds the folders of projectless tasks.
    pub fn workspaces(&self) -> PathBuf {
        self.home.join("workspaces")
    }

    pub fn supervisor_lock(&self) -> PathBuf {
        self.data().join("supervisor.lock")
    }

    pub fn worker_lock(&self) -> PathBuf {
        self.data().join("worker.lock")
    }

    /// The log's path when `logging.path` is not set, or the configuration cannot be read.
    pub fn default_log_path(&self) -> PathBuf {
        self.logs().join("agent-bot.log")
    }

    /// A local socket's path: short enough to bind, private, and the same in every process.
    pub fn socket(&self, name: &str) -> Result<PathBuf, Failure> {
        os::socket(&self.data(), name)
    }

    /// Expands `~` and `~/x`.
    pub fn expand_home(&self, typed: &str) -> PathBuf {
        expand_home(Path::new(typed), &self.env)
    }

    /// A path as written in the configuration file, which relative ones start from.
    pub(crate) fn resolve(&self, typed: &str) -> PathBuf {
        self.config_file.with_file_name("").join(self.expand_home(typed)).components().collect()
    }

    pub(crate) fn env_file(&self) -> PathBuf {
        self.home.join(ENV_FILE)
    }

    pub(crate) fn has_usual_config(&self) -> bool {
        self.config_file == self.home.join(CONFIG_FILE)
    }

    /// With `--profile`, credentials in the environment belong to some other profile.
    pub(crate) fn inherits_credentials(&self) -> bool {
        self.origin != Origin::Flag
    }

    fn logs(&self) -> PathBuf {
        self.home.join("logs")
    }
}

pub(crate) fn user_home(env: &Environment) -> Option<PathBuf> {
    env.get_os(os::HOME_VARIABLE).filter(|home| !home.is_empty()).map(PathBuf::from).or_else(std::env::home_dir)
}

fn default_home(env: &Environment) -> Result<PathBuf, Failure> {
    let home = user_home(env).ok_or_else(|| Failure::user(text::no_user_home()).hint(text::name_a_profile()))?;
    Ok(home.join(".agent-bot"))
}

fn expand_home(typed: &Path, env: &Environment) -> PathBuf {
    match (typed.strip_prefix("~"), user_home(env)) {
        (Ok(rest), Some(home)) => home.components().chain(rest.components()).collect(),
        _ => typed.to_owned(),
    }
}

fn real_folder(path: &Path) -> Result<PathBuf, Failure> {
    os::real_path(path).map_err(|error| Failure::user(text::bad_path(path.display(), error)))
}

/// The file itself may be a link, as into a dotfiles repository; the profile stays where the link is.
fn real_file(path: &Path) -> Result<PathBuf, Failure> {
    match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) => Ok(real_folder(&Path::new(".").join(folder))?.join(name)),
        _ => real_folder(path),
    }
}
