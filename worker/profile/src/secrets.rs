//! Which values are secret, and which of them no agent may be given.

use std::path::Path;

use crate::Environment;

const CHANNEL_SECRETS: [&str; 4] = ["FEISHU_APP_SECRET", "TELEGRAM_BOT_TOKEN", "SLACK_BOT_TOKEN", "SLACK_APP_TOKEN"];
/// A shorter secret turns up inside other values by chance.
const SHORTEST_PART: usize = 8;

const SECRET_ENDINGS: [&str; 7] = ["TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "APIKEY", "ACCESSKEY"];
const SECRET_WORDS: [&str; 9] =
    ["KEY", "KEYS", "PASS", "PWD", "PAT", "CREDENTIAL", "CREDENTIALS", "COOKIE", "AUTHORIZATION"];
/// A name that ends so is about a secret, as in `TOKEN_FILE`.
const ABOUT_A_SECRET: [&str; 13] =
    ["FILE", "PATH", "DIR", "URL", "URI", "ENDPOINT", "ID", "NAME", "TYPE", "MODE", "STORE", "HELPER", "COMMAND"];

/// Whether a variable of this name belongs to a chat channel.
pub fn is_channel_variable(name: &str) -> bool {
    name.starts_with("FEISHU_") || CHANNEL_SECRETS.contains(&name)
}

/// The secrets of chat channels, whether in use or overridden.
#[derive(Clone, Default)]
pub struct ChannelSecrets(Vec<String>);

impl ChannelSecrets {
    pub fn add(&mut self, secret: &str) {
        if !secret.trim().is_empty() {
            self.0.push(secret.trim().to_owned());
        }
    }

    pub fn add_from(&mut self, env: &Environment) {
        CHANNEL_SECRETS.iter().filter_map(|name| env.get(name)).for_each(|secret| self.add(secret));
    }

    pub fn are_in(&self, value: &str) -> bool {
        self.0.iter().any(|secret| if secret.len() < SHORTEST_PART { value == secret } else { value.contains(secret) })
    }

    /// Whether this variable would hand an agent one of them.
    pub fn leak_through(&self, name: &str, value: &str) -> bool {
        CHANNEL_SECRETS.contains(&name) || self.are_in(value)
    }

    pub fn values(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }
}

/// The values with secret-looking names, and the passwords in addresses such as a proxy's.
pub fn found_in(env: &Environment) -> impl Iterator<Item = &str> {
    env.texts().flat_map(|(name, value)| {
        let name = name.to_ascii_uppercase();
        let whole = (is_secret_name(&name) && !is_plain(value)).then(|| value.trim());
        whole.into_iter().chain(address_password(&name, value))
    })
}

fn is_secret_name(name: &str) -> bool {
    let words = || name.split(['_', '-', '.']);
    let is_secret = |word: &str| SECRET_WORDS.contains(&word) || SECRET_ENDINGS.iter().any(|end| word.ends_with(end));
    words().any(is_secret)
        && !words().next_back().is_some_and(|last| ABOUT_A_SECRET.contains(&last))
        && name != "PWD"
        && !name.starts_with("GIT_CONFIG_KEY_")
}

/// A switch or a path. Base64 can start with a slash too, but not with a folder that exists.
fn is_plain(value: &str) -> bool {
    let path = Path::new(value);
    ["true", "false", "enabled", "disabled", "required", "optional"].iter().any(|word| value.eq_ignore_ascii_case(word))
        || ["~", ".", ".."].iter().any(|start| path.starts_with(start))
        || (path.is_absolute() && path.ancestors().any(|folder| folder.parent().is_some() && folder.exists()))
}

fn address_password<'a>(name: &str, value: &'a str) -> Option<&'a str> {
    let authority = match value.split_once("://") {
        // A proxy has no path, and people leave out its scheme and do not escape its password.
        found if name.ends_with("_PROXY") => found.map_or(value, |(_, rest)| rest),
        found => found?.1.split(['/', ' ']).next()?,
    };
    Some(authority.rsplit_once('@')?.0.split_once(':')?.1)
}
