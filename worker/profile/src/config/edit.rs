//! Changes to `config.yaml` that touch nothing else in it.
//!
//! Each change is made to the tree, which says what the file should mean, and then to the text. A step gives
//! `None` where the text has a form that it cannot change.

use std::ops::Range;
use std::path::Path;

use agentbot_model::Failure;
use yaml_edit::{Mapping, MappingEntry, TextPosition, YamlFile, YamlNode};

use super::expand::escape;
use super::tree::INDENT;
use super::yaml::{self, Node};
use crate::files;

pub struct Draft<'a> {
    path: &'a Path,
    byte_order_mark: &'a str,
    line_end: &'static str,
    text: String,
    tree: Node,
}

impl<'a> Draft<'a> {
    pub fn new(path: &'a Path, content: &'a str) -> Result<Self, Failure> {
        let tree = yaml::parse(path, &files::normalized(content))?;
        let text = content.trim_start_matches('\u{feff}');
        let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
        Ok(Self {
            path,
            byte_order_mark: &content[..content.len() - text.len()],
            line_end,
            text: text.to_owned(),
            tree,
        })
    }

    /// Whether nothing stands under this key.
    pub fn is_empty(&self, keys: &[&str]) -> bool {
        self.tree.at(keys).is_none_or(Node::is_empty)
    }

    /// Adds a key with nothing after it.
    pub fn add(&mut self, keys: &[&str]) -> Option<()> {
        self.tree.make(keys)?;
        self.write(keys)
    }

    pub fn set(&mut self, keys: &[&str], value: &str) -> Option<()> {
        *self.tree.make(keys)? = Node::Text(escape(value));
        self.write(keys)
    }

    pub fn remove(&mut self, keys: &[&str]) -> Option<()> {
        if self.tree.at(keys).is_none() {
            return Some(());
        }
        let (last, outer) = keys.split_last()?;
        self.tree.make(outer)?.entries()?.retain(|entry| entry.key != *last);
        self.write(keys)
    }

    /// The new content, if it means what the tree does.
    pub fn finish(self) -> Option<String> {
        let meaning = yaml::parse(self.path, &files::normalized(&self.text)).ok()?;
        meaning.means(&self.tree).then(|| [self.byte_order_mark, &self.text].concat())
    }

    /// Brings the text in line with the tree, from the first of these keys that has no section of its own in it.
    fn write(&mut self, keys: &[&str]) -> Option<()> {
        let file: YamlFile = self.text.parse().ok()?;
        let Some(mut mapping) = file.document().and_then(|document| document.as_mapping()) else {
            let lines = self.tree.lines(0);
            self.insert_lines(self.text.trim_end().len(), &lines);
            return Some(());
        };
        for (depth, key) in keys.iter().enumerate() {
            let is_key = |node: YamlNode| node.as_scalar().is_some_and(|scalar| scalar.as_string() == *key);
            let Some(entry) = mapping.entries().find(|entry| entry.key_node().is_some_and(is_key)) else {
                return self.append(&mapping, &keys[..=depth]);
            };
            match entry.value_node() {
                Some(YamlNode::Mapping(inner)) => mapping = inner,
                _ if self.tree.at(&keys[..=depth]).is_none() => return self.delete(&mapping, &entry),
                _ => return self.replace(&mapping, &entry, &keys[..=depth]),
            }
        }
        None
    }

    fn append(&mut self, mapping: &Mapping, keys: &[&str]) -> Option<()> {
        let (key, node, last) = (keys.last()?, self.tree.at(keys)?, mapping.entries().last());
        if mapping.is_flow_style() {
            let (at, comma) = match last {
                Some(last) => (self.span(&last)?.end, ", "),
                None => (range(mapping.byte_range()).start + 1, ""),
            };
            self.text.insert_str(at, &format!("{comma}{}", node.flow_entry(key)));
        } else {
            let last = self.span(&last?)?;
            let lines = node.entry_lines(key, self.column(last.start));
            self.insert_lines(last.end, &lines);
        }
        Some(())
    }

    fn replace(&mut self, mapping: &Mapping, entry: &MappingEntry, keys: &[&str]) -> Option<()> {
        let (span, node) = (self.span(entry)?, self.tree.at(keys)?);
        let key_end = range(entry.key_node()?.byte_range()).end;
        if mapping.is_flow_style() || matches!(node, Node::Text(_)) {
            match self.value_span(entry) {
                Some(value) => self.text.replace_range(value, &node.flow()),
                None => self.text.replace_range(key_end..span.end, &format!(": {}", node.flow())),
            }
        } else {
            let lines = node.lines(self.column(span.start) + INDENT);
            self.text.replace_range(key_end..span.end, ":");
            self.insert_lines(key_end, &lines);
        }
        Some(())
    }

    fn delete(&mut self, mapping: &Mapping, entry: &MappingEntry) -> Option<()> {
        let span = self.span(entry)?;
        let (before, after) = (self.text.get(..span.start)?, self.text.get(span.end..)?.trim_start_matches(' '));
        let (before, after) = match after.strip_prefix(',') {
            Some(after) if mapping.is_flow_style() => (before, after.trim_start_matches(' ')),
            _ => match before.trim_end_matches(' ').strip_suffix(',') {
                Some(before) if mapping.is_flow_style() => (before, &self.text[span.end..]),
                _ => (before, after),
            },
        };
        let next_line = after.strip_prefix("\r\n").or(after.strip_prefix('\n')).or(after.is_empty().then_some(""));
        self.text = match (before.trim_end_matches(' '), next_line) {
            (above, Some(below)) if above.ends_with('\n') => [above, below].concat(),
            _ => [before, after].concat(),
        };
        Some(())
    }

    /// From its key to the end of its value, without the comments that follow.
    fn span(&self, entry: &MappingEntry) -> Option<Range<usize>> {
        let key = range(entry.key_node()?.byte_range());
        let rest = self.text.get(key.end..)?;
        let after_colon = rest.trim_start_matches(' ').strip_prefix(':').unwrap_or(rest);
        Some(key.start..self.value_span(entry).map_or(self.text.len() - after_colon.len(), |value| value.end))
    }

    /// Nothing where no value is written.
    fn value_span(&self, entry: &MappingEntry) -> Option<Range<usize>> {
        let value = entry.value_node()?;
        Some(range(value.byte_range()).start..self.end_of(&value)?)
    }

    fn end_of(&self, value: &YamlNode) -> Option<usize> {
        match value {
            YamlNode::Mapping(map) if !map.is_flow_style() => Some(self.span(&map.entries().last()?)?.end),
            YamlNode::Sequence(list) if !list.is_flow_style() => self.end_of(&list.values().last()?),
            _ => {
                let span = range(value.byte_range());
                let written = self.text.get(span.clone())?.trim_end();
                (!written.is_empty()).then_some(span.start + written.len())
            }
        }
    }

    fn column(&self, at: usize) -> usize {
        self.text.bytes().take(at).rev().take_while(|&byte| byte != b'\n').count()
    }

    /// Puts lines after the one that holds the offset `at`.
    fn insert_lines(&mut self, at: usize, lines: &[String]) {
        if !self.text.is_empty() && !self.text[at..].contains('\n') {
            self.text.push_str(self.line_end);
        }
        let next = self.text[at..].find('\n').map_or(at, |end| at + end + 1);
        self.text.insert_str(next, &lines.iter().flat_map(|line| [line, self.line_end]).collect::<String>());
    }
}

fn range(position: TextPosition) -> Range<usize> {
    position.start as usize..position.end as usize
}
