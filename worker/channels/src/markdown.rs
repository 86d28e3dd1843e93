//! The one reading of Markdown, so that drawing and splitting agree on its structure.

use std::iter;

use comrak::nodes::{LineColumn, NodeValue};
use comrak::{Arena, Node, Options};

/// Structure that is nested deeper is not followed. The parser sets no limit on quotes or emphasis.
pub const DEEPEST: usize = 16;

/// Markdown text in which the parser's positions can be looked up.
pub struct Source {
    pub text: String,
    /// The offset at which each line starts.
    pub starts: Vec<usize>,
}

impl Source {
    pub fn new(text: &str) -> Self {
        // The parser does the same to its own copy, which would shift its positions against ours.
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        let text = text.replace('\0', "\u{fffd}");
        let starts = iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        Self { text, starts }
    }

    pub fn parse<'a>(&self, arena: &'a Arena<'a>) -> Node<'a> {
        let mut options = Options::default();
        options.extension.autolink = true;
        options.extension.cjk_friendly_emphasis = true;
        options.extension.strikethrough = true;
        options.extension.table = true;
        options.parse.escaped_char_spans = true;
        options.parse.leave_link_reference_definitions = true;
        comrak::parse_document(arena, &self.text, &options)
    }

    /// What stands before a position on its line, and the rest of the line.
    pub fn around(&self, at: LineColumn) -> (&str, &str) {
        let start = |line: usize| self.starts.get(line).copied().unwrap_or(self.text.len());
        let line = &self.text[start(at.line.saturating_sub(1))..start(at.line)];
        let line = line.strip_suffix('\n').unwrap_or(line);
        line.split_at(line.floor_char_boundary(at.column.saturating_sub(1)))
    }
}

/// The addresses of the images in a text, in order.
pub fn embedded_images(text: &str) -> Vec<String> {
    if !text.contains("![") {
        return Vec::new();
    }
    let arena = Arena::new();
    let images = Source::new(text).parse(&arena).descendants().filter_map(|node| match &node.data().value {
        NodeValue::Image(image) => Some(image.url.clone()),
        _ => None,
    });
    images.collect()
}

/// A run of at least `least` backticks that does not occur in `code`.
pub fn backticks(code: &str, least: usize) -> String {
    let longest = code.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    "`".repeat(least.max(longest + 1))
}

/// The language with which a fence's label begins, as in `rust` or `rust:src/main.rs`.
pub fn language_in(label: &str) -> &str {
    label.split(|c: char| !c.is_ascii_alphanumeric() && !"+#-_".contains(c)).next().unwrap_or_default()
}

/// A code block that nothing in `language` or `code` can end early.
pub fn fenced(language: &str, code: &str) -> String {
    let fence = backticks(code, 3);
    let language = language_in(language);
    let code = code.strip_suffix('\n').unwrap_or(code);
    format!("{fence}{language}\n{code}\n{fence}")
}
