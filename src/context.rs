//! What every role starts from: a profile and its configuration.

use std::path::Path;

use agentbot_model::{Failure, text};
use agentbot_profile::{Config, Environment, Profile};

pub struct Context {
    pub env: Environment,
    pub profile: Profile,
    /// A broken configuration stops only the commands that need it.
    config: Result<Config, Failure>,
}

impl Context {
    /// Also switches to the configured language.
    pub fn new(profile: Option<&Path>, config: Option<&Path>) -> Result<Self, Failure> {
        let profile = Profile::locate(profile, config, Environment::current())?;
        text::set_language(profile.language());
        Ok(Self { env: Environment::current(), config: profile.load(), profile })
    }

    /// The configuration as it stands on disk.
    pub fn config(&self) -> Result<&Config, Failure> {
        self.config.as_ref().map_err(Failure::clone)
    }

    pub fn inside_agent(&self) -> bool {
        self.env.get("AGENT_BOT") == Some("1")
    }
}

/// The configuration that a worker would use, which is the last good one if the files are broken.
pub fn usable_config(profile: &Profile) -> Result<Config, Failure> {
    profile.load().or_else(|_| profile.load_for_server().map(|(config, _)| config))
}
