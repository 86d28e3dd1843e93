//! Typed reading of one section. A key is known because something asks for it.
//!
//! No message quotes a value: a slip can put a secret under any key.

use std::cell::RefCell;
use std::path::Path;

use agentbot_model::text::config as text;
use agentbot_model::{Failure, nearest};

use super::expand::{Expanded, expand};
use super::yaml::{Entry, Node};
use crate::{Environment, dotenv, files};

/// More than this many warnings only hide the first.
const MOST_WARNINGS: usize = 50;

/// What all sections of a file share.
pub struct Source<'a> {
    pub path: &'a Path,
    pub variables: &'a Environment,
    pub warnings: RefCell<Vec<String>>,
}

impl Source<'_> {
    pub fn warn(&self, warning: impl FnOnce() -> String) {
        let mut warnings = self.warnings.borrow_mut();
        if warnings.len() < MOST_WARNINGS {
            warnings.push(warning());
        }
    }
}

pub struct Section<'a> {
    pub source: &'a Source<'a>,
    /// The keys that lead here, each with a dot after it.
    prefix: String,
    entries: &'a [Entry],
    known: Vec<&'static str>,
}

impl<'a> Section<'a> {
    pub fn root(source: &'a Source<'a>, tree: &'a Node) -> Result<Self, Failure> {
        Self::new(source, String::new(), tree).ok_or_else(|| files::fault(source.path, 1, text::want_settings()))
    }

    fn new(source: &'a Source<'a>, prefix: String, node: &'a Node) -> Option<Self> {
        let entries = match node {
            Node::Empty => &[][..],
            Node::Map(entries) => entries,
            Node::Text(_) | Node::List(_) => return None,
        };
        Some(Self { source, prefix, entries, known: Vec::new() })
    }

    /// The key's field, unless it is absent or has nothing after it.
    pub fn field(&mut self, key: &'static str) -> Option<Field<'a>> {
        self.known.push(key);
        let entry = self.entries.iter().find(|entry| entry.key == key && !matches!(entry.value, Node::Empty));
        entry.map(|entry| self.wrap(entry))
    }

    /// For a section whose keys the user chooses.
    pub fn fields(&self) -> impl Iterator<Item = Field<'a>> {
        self.entries.iter().map(|entry| self.wrap(entry))
    }

    pub fn section(&mut self, key: &'static str) -> Result<Section<'a>, Failure> {
        let absent = Section { source: self.source, prefix: String::new(), entries: &[], known: Vec::new() };
        self.field(key).map_or(Ok(absent), |field| field.section())
    }

    /// Knows keys that have no meaning here.
    pub fn accept(&mut self, keys: &[&'static str]) {
        self.known.extend(keys);
    }

    /// Reads a single value; one that expands to nothing counts as absent. `parse` gets the value,
    /// and the key's full name for its complaint.
    pub fn value<T>(
        &mut self,
        key: &'static str,
        parse: impl FnOnce(&str, &str) -> Result<T, String>,
    ) -> Result<Option<T>, Failure> {
        let Some(field) = self.field(key) else { return Ok(None) };
        match field.text()?.trim() {
            "" => Ok(None),
            value => parse(value, &field.name).map(Some).map_err(|fault| field.fault(fault)),
        }
    }

    pub fn text(&mut self, key: &'static str) -> Result<Option<String>, Failure> {
        self.value(key, |value, _| Ok(value.to_owned()))
    }

    /// Warns of the keys that nothing has asked for.
    pub fn finish(self) {
        for field in self.fields().filter(|field| !self.known.contains(&field.key())) {
            let nearest = || format!("{}{}", self.prefix, nearest(field.entry.shown_key(), &self.known).unwrap_or(&""));
            field.warn(|| text::unknown_key(&field.name, nearest()));
        }
    }

    fn wrap(&self, entry: &'a Entry) -> Field<'a> {
        Field { source: self.source, name: format!("{}{}", self.prefix, entry.shown_key()), entry }
    }
}

pub struct Field<'a> {
    source: &'a Source<'a>,
    /// The full name, for messages.
    pub name: String,
    entry: &'a Entry,
}

impl<'a> Field<'a> {
    pub fn key(&self) -> &'a str {
        &self.entry.key
    }

    pub fn shown_key(&self) -> &'a str {
        self.entry.shown_key()
    }

    pub fn section(&self) -> Result<Section<'a>, Failure> {
        Section::new(self.source, format!("{}.", self.name), &self.entry.value)
            .ok_or_else(|| self.fault(text::want_section(&self.name)))
    }

    pub fn text(&self) -> Result<String, Failure> {
        self.complete(&self.entry.value)
    }

    pub fn list(&self) -> Result<Vec<String>, Failure> {
        match &self.entry.value {
            Node::List(items) => items.iter().map(|item| self.complete(item)).collect(),
            _ => Err(self.fault(text::want_list(&self.name))),
        }
    }

    /// People keep `appId: ${FEISHU_APP_ID}` with nothing set, and mean no channel.
    pub fn credential(&self) -> Result<String, Failure> {
        match self.expanded(&self.entry.value)?.text {
            value if value.starts_with(dotenv::is_curly_quote) => Err(self.fault(text::curly_quotes())),
            value => Ok(value),
        }
    }

    pub fn fault(&self, fault: String) -> Failure {
        files::fault(self.source.path, self.entry.line, fault)
    }

    pub fn warn(&self, warning: impl FnOnce() -> String) {
        self.source.warn(|| self.fault(warning()).message);
    }

    fn complete(&self, node: &'a Node) -> Result<String, Failure> {
        match self.expanded(node)? {
            Expanded { unset: Some(variable), .. } => Err(self.fault(text::unset_variable(&self.name, variable))),
            Expanded { text, unset: None } => Ok(text),
        }
    }

    fn expanded(&self, node: &'a Node) -> Result<Expanded<'a>, Failure> {
        match node {
            Node::Empty => Ok(expand("", self.source.variables)),
            Node::Text(written) => Ok(expand(written, self.source.variables)),
            Node::List(_) | Node::Map(_) => Err(self.fault(text::want_text(&self.name))),
        }
    }
}
