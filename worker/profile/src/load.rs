//! Loads a profile's two settings files, and keeps their last good copy.

use std::path::{Path, PathBuf};

use agentbot_model::Failure;
use agentbot_model::text::{Language, config as text};

use crate::profile::{CONFIG_FILE, ENV_FILE};
use crate::{Config, Profile, config, dotenv, files, locale_language};

struct Texts {
    config: String,
    dotenv: String,
}

impl Texts {
    fn read(config: &Path, dotenv: &Path) -> Result<Self, Failure> {
        Ok(Self { config: files::read(config)?, dotenv: files::read(dotenv)? })
    }

    fn save(&self, folder: &Path) -> Result<(), Failure> {
        files::create_folder(folder)?;
        files::save(&folder.join(ENV_FILE), &self.dotenv)?;
        files::save(&folder.join(CONFIG_FILE), &self.config)
    }
}

impl Profile {
    /// Only reads. A missing `config.yaml` gives the defaults.
    pub fn load(&self) -> Result<Config, Failure> {
        self.interpret(&self.texts()?)
    }

    /// Saves a last good copy. When the files are broken, gives that copy and what is broken.
    /// Also makes the folders of the database and the log.
    pub fn load_for_server(&self) -> Result<(Config, Option<Failure>), Failure> {
        let (config, broken) = match self.load_and_save() {
            Ok(config) => (config, None),
            Err(broken) => (self.load_last_good().ok_or_else(|| broken.clone())?, Some(broken)),
        };
        [&config.database, &config.log_path]
            .into_iter()
            .filter_map(|file| file.parent())
            .try_for_each(files::create_folder)?;
        Ok((config, broken))
    }

    /// The configured language, else the locale's. Chosen before `load`, it words that call's
    /// errors and warnings too.
    pub fn language(&self) -> Language {
        let configured = || {
            let texts = self.texts().ok()?;
            config::language(self, &texts.config, &dotenv::parse(&self.env_file(), &texts.dotenv).unwrap_or_default())
        };
        configured().unwrap_or_else(|| locale_language(&self.env))
    }

    fn texts(&self) -> Result<Texts, Failure> {
        if !self.has_usual_config() {
            // A file that was asked for by name is a slip of the hand if it is missing.
            self.config_file().metadata().map_err(|error| files::cannot_read(self.config_file(), error))?;
        }
        Texts::read(self.config_file(), &self.env_file())
    }

    fn interpret(&self, texts: &Texts) -> Result<Config, Failure> {
        config::read(self, &texts.config, &dotenv::parse(&self.env_file(), &texts.dotenv)?)
    }

    fn load_and_save(&self) -> Result<Config, Failure> {
        let texts = self.texts()?;
        let mut config = self.interpret(&texts)?;
        // A save that failed leaves a file empty, and going on with the defaults would look like health.
        let both = [(&texts.config, self.config_file(), CONFIG_FILE), (&texts.dotenv, &self.env_file(), ENV_FILE)];
        for (content, file, name) in both {
            if content.trim().is_empty()
                && files::read(&self.last_good().join(name)).is_ok_and(|good| !good.trim().is_empty())
            {
                return Err(Failure::user(text::now_empty(file.display())).hint(text::now_empty_hint()));
            }
        }
        // A full disk must not keep the server from starting and saying so.
        config.warnings.extend(texts.save(&self.last_good()).err().map(|failure| failure.to_string()));
        Ok(config)
    }

    fn load_last_good(&self) -> Option<Config> {
        let saved = Some(self.last_good().join(CONFIG_FILE)).filter(|file| file.is_file())?;
        let config = self.interpret(&Texts::read(&saved, &self.last_good().join(ENV_FILE)).ok()?).ok()?;
        // The copy's warnings name lines that may no longer be there.
        Some(Config { warnings: Vec::new(), ..config })
    }

    fn last_good(&self) -> PathBuf {
        self.data().join("last-good")
    }
}
