//! Saves a choice of settings as an agent's defaults.

use agentbot_model::text::config as text;
use agentbot_model::{Failure, Settings};

use crate::config::Draft;
use crate::{Config, Profile, config, dotenv, files};

impl Profile {
    /// Writes the settings that differ into `config.yaml`, and leaves the rest of the file as it is.
    /// Nothing is written if the file is broken, or would not mean just that afterwards.
    pub fn save_agent_defaults(&self, agent: &str, before: &Settings, after: &Settings) -> Result<(), Failure> {
        let changes: Vec<_> = keys(after).into_iter().filter(|key| !keys(before).contains(key)).collect();
        if changes.is_empty() {
            return Ok(());
        }
        let path = self.config_file();
        let dotenv = dotenv::parse(&self.env_file(), &files::read(&self.env_file())?)?;
        let read = |content: &str| config::read(self, &files::normalized(content), &dotenv);
        let original = files::read_verbatim(path)?;
        let old = read(&original)?;
        old.agent(agent)?;
        let is_intended = |new: Config| {
            let saved = |key| new.agent(agent).is_ok_and(|agent| keys(&agent.defaults).contains(key));
            names(&new) == names(&old) && new.default_agent == old.default_agent && changes.iter().all(saved)
        };
        let edited = edit(Draft::new(path, &original)?, &old, agent, &changes);
        match edited.filter(|edited| read(edited).is_ok_and(is_intended)) {
            Some(edited) if edited == original => Ok(()),
            Some(edited) => files::rewrite(path, &edited),
            None => Err(Failure::user(text::cannot_save_defaults(path.display())).hint(text::edit_defaults(agent))),
        }
    }
}

/// A key under `defaults`, and its value.
type Key = (&'static str, Option<String>);

fn keys(settings: &Settings) -> [Key; 4] {
    [
        ("modelProvider", settings.model_provider.clone()),
        ("model", settings.model.clone()),
        ("reasoningEffort", settings.reasoning_effort.clone()),
        ("permissionMode", Some(settings.permission_mode.to_string())),
    ]
}

fn names(config: &Config) -> Vec<&str> {
    config.agents.iter().map(|agent| agent.name.as_str()).collect()
}

fn edit(mut draft: Draft, config: &Config, agent: &str, changes: &[Key]) -> Option<String> {
    if draft.is_empty(&["agents"]) && changes.iter().any(|(_, value)| value.is_some()) {
        // Listing one agent would hide the others that were found. The last is the demo, which is always there.
        for found in names(config).split_last()?.1 {
            draft.add(&["agents", found])?;
        }
    }
    for (key, value) in changes {
        let path = ["agents", agent, "defaults", key];
        match value {
            Some(value) => draft.set(&path, value)?,
            None => draft.remove(&path)?,
        }
    }
    draft.finish()
}
