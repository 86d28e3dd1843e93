//! Changing, comparing and writing a tree of settings.

use super::yaml::{Entry, Node};

pub const INDENT: usize = 2;

impl Node {
    pub fn at(&self, keys: &[&str]) -> Option<&Self> {
        keys.iter().try_fold(self, |node, key| match node {
            Self::Map(entries) => entries.iter().find(|entry| entry.key == *key).map(|entry| &entry.value),
            _ => None,
        })
    }

    /// The node under these keys, which are added where they are missing.
    pub fn make(&mut self, keys: &[&str]) -> Option<&mut Self> {
        keys.iter().try_fold(self, |node, &key| {
            let entries = node.entries()?;
            if !entries.iter().any(|entry| entry.key == key) {
                entries.push(Entry { key: key.to_owned(), line: 0, value: Self::Empty });
            }
            entries.iter_mut().find(|entry| entry.key == key).map(|entry| &mut entry.value)
        })
    }

    pub fn entries(&mut self) -> Option<&mut Vec<Entry>> {
        if matches!(self, Self::Empty) {
            *self = Self::Map(Vec::new());
        }
        if let Self::Map(entries) = self { Some(entries) } else { None }
    }

    pub fn is_empty(&self) -> bool {
        matches!(self, Self::Empty) || matches!(self, Self::Map(entries) if entries.is_empty())
    }

    /// Whether both hold the same keys and values, in whatever order of keys.
    pub fn means(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Text(a), Self::Text(b)) => a == b,
            (Self::List(a), Self::List(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.means(b)),
            (Self::Map(a), Self::Map(b)) => {
                a.len() == b.len() && a.iter().all(|a| other.at(&[&a.key]).is_some_and(|b| a.value.means(b)))
            }
            _ => self.is_empty() && other.is_empty(),
        }
    }

    /// A section's entries, in block style.
    pub fn lines(&self, indent: usize) -> Vec<String> {
        match self {
            Self::Map(entries) => {
                entries.iter().flat_map(|entry| entry.value.entry_lines(&entry.key, indent)).collect()
            }
            _ => Vec::new(),
        }
    }

    pub fn entry_lines(&self, key: &str, indent: usize) -> Vec<String> {
        match self {
            Self::Empty | Self::Map(_) => {
                [vec![format!("{:indent$}{}:", "", scalar(key))], self.lines(indent + INDENT)].concat()
            }
            Self::Text(_) | Self::List(_) => vec![format!("{:indent$}{}", "", self.flow_entry(key))],
        }
    }

    pub fn flow(&self) -> String {
        match self {
            Self::Empty => "null".to_owned(),
            Self::Text(text) => scalar(text),
            Self::List(items) => format!("[{}]", items.iter().map(Self::flow).collect::<Vec<_>>().join(", ")),
            Self::Map(entries) => {
                let entries: Vec<_> = entries.iter().map(|entry| entry.value.flow_entry(&entry.key)).collect();
                format!("{{{}}}", entries.join(", "))
            }
        }
    }

    pub fn flow_entry(&self, key: &str) -> String {
        format!("{}: {}", scalar(key), self.flow())
    }
}

/// In quotes, unless every version of YAML reads it as this text in any place.
fn scalar(text: &str) -> String {
    let is_plain = text.starts_with(char::is_alphabetic)
        && text.chars().all(|c| c.is_alphanumeric() || "._-/".contains(c))
        && !["null", "true", "false", "yes", "no", "on", "off", "y", "n"].contains(&&*text.to_lowercase());
    if is_plain { text.to_owned() } else { serde_json::Value::from(text).to_string() }
}
