//! YAML as a tree that keeps each key's line and each value's spelling.
//!
//! Asked for "anything", the parser turns `5.10` and `0x1f` into numbers; asked for text, it gives
//! the spelling but refuses a list. So one pass learns the shape and a second reads by it.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt;
use std::path::Path;

use agentbot_model::Failure;
use agentbot_model::text::config as text;
use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};

use crate::files;

/// Deep nesting takes quadratic time, in the parser and in `${NAME:-default}` alike.
const MOST_BRACKETS: usize = 2000;
const LONGEST_KEY: usize = 200;

pub enum Node {
    Empty,
    Text(String),
    List(Vec<Node>),
    Map(Vec<Entry>),
}

pub struct Entry {
    pub key: String,
    pub line: usize,
    pub value: Node,
}

impl Entry {
    /// The key up to any punctuation: in a mistyped `{appSecret:abc}` the value is part of it.
    pub fn shown_key(&self) -> &str {
        let head = &self.key[..self.key.floor_char_boundary(LONGEST_KEY)];
        head.split(|c: char| !c.is_alphanumeric() && !"_.-".contains(c)).next().unwrap_or_default()
    }
}

pub fn parse(path: &Path, content: &str) -> Result<Node, Failure> {
    if content.matches(['[', '{']).count() > MOST_BRACKETS {
        return Err(Failure::user(text::too_many_brackets(path.display(), MOST_BRACKETS)));
    }
    let line_starts: Vec<_> = content.split_inclusive('\n').map(|line| line.as_ptr().addr()).collect();
    let tree = serde_yaml::from_str(content).and_then(|shape| {
        Reader { shape: &shape, line_starts: &line_starts, line: 1 }
            .deserialize(serde_yaml::Deserializer::from_str(content))
    });
    let mut tree = tree.map_err(|error| explain(path, content, &error))?;
    settle(path, &mut tree)?;
    Ok(tree)
}

/// Only a syntax error is passed on in the parser's words; its other errors may quote a value.
fn explain(path: &Path, content: &str, error: &serde_yaml::Error) -> Failure {
    let line = |error: &serde_yaml::Error| error.location().map_or(1, |location| location.line());
    match serde_yaml::from_str::<IgnoredAny>(content) {
        Err(syntax) => files::fault(path, line(&syntax), text::bad_yaml(syntax)).hint(text::yaml_habits()),
        Ok(_) => files::fault(path, line(error), text::unreadable_value()),
    }
}

/// Refuses repeated keys and false indentation, and applies `<<` merges.
fn settle(path: &Path, node: &mut Node) -> Result<(), Failure> {
    let entries = match node {
        Node::Empty | Node::Text(_) => return Ok(()),
        Node::List(items) => return items.iter_mut().try_for_each(|item| settle(path, item)),
        Node::Map(entries) => entries,
    };
    let mut lines = HashMap::new();
    for entry in entries.iter_mut() {
        if entry.key.trim() != entry.key {
            return Err(files::fault(path, entry.line, text::odd_space()));
        }
        if let Some(first) = lines.insert(entry.key.clone(), entry.line) {
            return Err(files::fault(path, entry.line, text::repeated_key(entry.shown_key(), first)));
        }
        settle(path, &mut entry.value)?;
    }
    let Some(merge) = entries.extract_if(.., |entry| entry.key == "<<").next() else { return Ok(()) };
    let sources = match merge.value {
        Node::List(sources) => sources,
        source => vec![source],
    };
    for source in sources {
        let Node::Map(merged) = source else { return Err(files::fault(path, merge.line, text::want_section("<<"))) };
        entries.extend(merged.into_iter().filter(|entry| lines.insert(entry.key.clone(), entry.line).is_none()));
    }
    Ok(())
}

enum Shape {
    Empty,
    Text,
    List(Vec<Shape>),
    Map(Vec<Shape>),
}

impl<'de> Deserialize<'de> for Shape {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ShapeVisitor)
    }
}

struct ShapeVisitor;

macro_rules! scalars {
    ($($visit:ident($($value:ty)?) => $shape:ident),*) => {$(
        fn $visit<E: Error>(self $(, _: $value)?) -> Result<Shape, E> {
            Ok(Shape::$shape)
        }
    )*};
}

impl<'de> Visitor<'de> for ShapeVisitor {
    type Value = Shape;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a value with no tag")
    }

    scalars! {
        visit_unit() => Empty, visit_none() => Empty, visit_str(&str) => Text, visit_bool(bool) => Text,
        visit_i64(i64) => Text, visit_u64(u64) => Text, visit_i128(i128) => Text, visit_u128(u128) => Text,
        visit_f64(f64) => Text
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Shape, A::Error> {
        std::iter::from_fn(|| list.next_element().transpose()).collect::<Result<_, _>>().map(Shape::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Shape, A::Error> {
        let entries = std::iter::from_fn(|| map.next_entry::<IgnoredAny, _>().transpose());
        entries.map(|entry| Ok(entry?.1)).collect::<Result<_, _>>().map(Shape::Map)
    }
}

#[derive(Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

#[derive(Clone, Copy)]
struct Reader<'a> {
    shape: &'a Shape,
    /// The address at which each line of the file's text begins.
    line_starts: &'a [usize],
    line: usize,
}

impl Reader<'_> {
    /// A key is lent from the file's text, so its address tells its line. One with escapes is not.
    fn line_of(&self, key: &Key) -> usize {
        match key.0 {
            Cow::Borrowed(key) => self.line_starts.partition_point(|&start| start <= key.as_ptr().addr()),
            Cow::Owned(_) => self.line,
        }
    }
}

impl<'de> DeserializeSeed<'de> for Reader<'_> {
    type Value = Node;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Node, D::Error> {
        match self.shape {
            Shape::Empty => IgnoredAny::deserialize(deserializer).map(|_| Node::Empty),
            Shape::Text => String::deserialize(deserializer).map(Node::Text),
            Shape::List(shapes) => deserializer.deserialize_seq(Children(self, shapes)),
            Shape::Map(shapes) => deserializer.deserialize_map(Children(self, shapes)),
        }
    }
}

struct Children<'a>(Reader<'a>, &'a [Shape]);

impl<'de> Visitor<'de> for Children<'_> {
    type Value = Node;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list or a map")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Node, A::Error> {
        let Children(reader, shapes) = self;
        let items = shapes.iter().filter_map(|shape| list.next_element_seed(Reader { shape, ..reader }).transpose());
        items.collect::<Result<_, _>>().map(Node::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Node, A::Error> {
        let Children(reader, shapes) = self;
        let mut entries = Vec::new();
        for shape in shapes {
            let Some(key) = map.next_key::<Key>()? else { break };
            let line = reader.line_of(&key);
            let value = map.next_value_seed(Reader { shape, line, ..reader })?;
            entries.push(Entry { key: key.0.into_owned(), line, value });
        }
        Ok(Node::Map(entries))
    }
}
