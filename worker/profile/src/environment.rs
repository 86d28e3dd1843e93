//! Variables: the process's own, and those of `.env` beneath them.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};

use agentbot_model::text::Language;

use crate::os;

/// A map of variables. It holds secrets, so it has no `Debug`.
#[derive(Clone, Default)]
pub struct Environment(BTreeMap<OsString, OsString>);

impl Environment {
    pub fn current() -> Self {
        std::env::vars_os().collect()
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.get_os(name)?.to_str()
    }

    pub(crate) fn get_os(&self, name: &str) -> Option<&OsStr> {
        self.0.get(&os::variable_name(name.into())).map(OsString::as_os_str)
    }

    /// The value of the first of `names` that is set to something.
    pub(crate) fn first_of(&self, names: &[&str]) -> Option<&str> {
        names.iter().filter_map(|name| self.get(name)).find(|value| !value.is_empty())
    }

    pub(crate) fn set(&mut self, name: impl Into<OsString>, value: impl Into<OsString>) {
        self.0.insert(os::variable_name(name.into()), value.into());
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&OsStr, &OsStr)> {
        self.0.iter().map(|(name, value)| (name.as_os_str(), value.as_os_str()))
    }

    /// The variables that are valid text.
    pub(crate) fn texts(&self) -> impl Iterator<Item = (&str, &str)> {
        self.iter().filter_map(|(name, value)| Some((name.to_str()?, value.to_str()?)))
    }

    pub(crate) fn retain(&mut self, keep: impl Fn(&str, &str) -> bool) {
        self.0.retain(|name, value| keep(&name.to_string_lossy(), &value.to_string_lossy()));
    }

    /// These variables, with those that are missing or empty taken from `lower`.
    pub(crate) fn over(&self, lower: &Self) -> Self {
        let empty = self.iter().filter(|(_, value)| value.is_empty());
        let filled = self.iter().filter(|(_, value)| !value.is_empty());
        empty.chain(lower.iter()).chain(filled).collect()
    }
}

impl<N: Into<OsString>, V: Into<OsString>> FromIterator<(N, V)> for Environment {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(variables: I) -> Self {
        let mut env = Self::default();
        for (name, value) in variables {
            env.set(name, value);
        }
        env
    }
}

/// The language of the user's locale, for use before a configuration is loaded.
pub fn locale_language(env: &Environment) -> Language {
    let named = env.first_of(&["LC_ALL", "LC_MESSAGES", "LANG"]).map(str::to_owned);
    match named.or_else(os::desktop_locale) {
        Some(locale) if locale.to_ascii_lowercase().starts_with("zh") => Language::Chinese,
        _ => Language::English,
    }
}
