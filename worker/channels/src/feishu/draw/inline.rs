//! One line of Feishu's Markdown, in which text can never turn into markup.

use agentbot_model::text::channel as text;
use comrak::Node;
use comrak::nodes::NodeValue;

use super::mention_tags;
use crate::markdown::{DEEPEST, Source, backticks};

const BREAK: &str = "<br>";

#[derive(Default)]
pub struct Inline {
    written: String,
    /// Text that is not escaped yet, since how to do it depends on its neighbours.
    pending: String,
    /// Emphasis has just ended on punctuation, and holds only if no letter follows.
    fragile: bool,
    in_link: bool,
    depth: usize,
}

impl Inline {
    pub fn literal(text: &str) -> String {
        Self { pending: text.trim_end().trim_start_matches('\n').to_owned(), ..Self::default() }.finish()
    }

    pub fn strong(text: &str) -> String {
        let mut inline = Self::default();
        inline.emphasis("**", |inline| inline.pending.push_str(text.trim()));
        inline.finish()
    }

    pub fn fields(fields: &[(String, String)]) -> String {
        let mut inline = Self::default();
        for (label, value) in fields {
            if !label.trim().is_empty() {
                inline.emphasis("**", |inline| inline.pending.push_str(label.trim()));
                inline.pending.push_str(&text::colon());
            }
            inline.pending.extend([value.trim_end(), "\n"]);
        }
        inline.pending.pop();
        inline.finish()
    }

    /// The content of a paragraph, heading or cell.
    pub fn of(node: Node<'_>, source: &Source) -> String {
        let mut inline = Self::default();
        inline.children(node, source);
        inline.finish()
    }

    fn finish(mut self) -> String {
        self.flush();
        self.written
    }

    fn children(&mut self, node: Node<'_>, source: &Source) {
        if self.depth >= DEEPEST {
            return self.pending.push_str(&words(node));
        }
        self.depth += 1;
        node.children().for_each(|child| self.node(child, source));
        self.depth -= 1;
    }

    fn node(&mut self, node: Node<'_>, source: &Source) {
        match &node.data().value {
            NodeValue::Text(text) => self.pending.push_str(text),
            NodeValue::SoftBreak | NodeValue::LineBreak => self.pending.push('\n'),
            // In a cell there is no other way to start a new line.
            NodeValue::HtmlInline(tag) if matches!(&**tag, "<br>" | "<br/>" | "<br />") && in_cell(node) => {
                self.pending.push('\n');
            }
            NodeValue::HtmlInline(html) => self.pending.push_str(html),
            NodeValue::Code(code) => self.code(&code.literal, node),
            NodeValue::Emph(_) => self.formatted("*", node, source),
            NodeValue::Strong(_) => self.formatted("**", node, source),
            NodeValue::Strikethrough(_) => self.formatted("~~", node, source),
            NodeValue::Link(link) | NodeValue::Image(link) => self.link(&link.url, node, source),
            NodeValue::Escaped => self.escaped(&words(node)),
            NodeValue::EscapedTag(tag) => self.between(tag, node, source),
            _ => self.children(node, source),
        }
    }

    /// In a path such as `C:\work\.cfg` the backslash is not meant as an escape.
    fn escaped(&mut self, sign: &str) {
        let mut word = self.pending.chars().rev().take(256).take_while(|c| !c.is_whitespace());
        if sign != "\\" && word.any(|c| c == '\\') || sign == "." && self.pending.ends_with(':') {
            self.pending.push('\\');
        }
        self.pending.push_str(sign);
    }

    fn formatted(&mut self, delimiter: &str, node: Node<'_>, source: &Source) {
        match accidental(delimiter, node, source) {
            Some(typed) => self.between(typed, node, source),
            None => self.emphasis(delimiter, |inline| inline.children(node, source)),
        }
    }

    fn between(&mut self, signs: &str, node: Node<'_>, source: &Source) {
        self.pending.push_str(signs);
        self.children(node, source);
        self.pending.push_str(signs);
    }

    /// CommonMark sees no emphasis in `**注意：**内容`, where a delimiter has punctuation inside and a letter outside.
    /// Written as an entity, the letter counts as punctuation too.
    fn emphasis(&mut self, delimiter: &str, content: impl FnOnce(&mut Self)) {
        self.flush();
        let start = self.written.len();
        self.markup(delimiter);
        content(self);
        self.flush();
        let inside = &self.written[start + delimiter.len()..];
        let (opens_badly, closes_badly) =
            (!inside.starts_with(char::is_alphanumeric), !inside.ends_with(char::is_alphanumeric));
        if inside.is_empty() {
            return self.written.truncate(start);
        }
        if let Some(letter) = self.written[..start].chars().next_back().filter(|c| opens_badly && c.is_alphanumeric()) {
            self.written.replace_range(start - letter.len_utf8()..start, &entity(letter));
        }
        self.markup(delimiter);
        self.fragile = closes_badly;
    }

    fn code(&mut self, code: &str, node: Node<'_>) {
        // Parsers differ on where a span ends, in a cell above all, so these do not rely on being in one.
        if mention_tags(code).next().is_some() || code.contains('|') && in_cell(node) {
            return self.pending.push_str(code);
        }
        self.flush();
        // Neither another span nor an address that Feishu makes a link of may take the opening backtick.
        let word: String = self.written.chars().rev().take(2048).take_while(|&c| c != ' ').collect();
        if word.starts_with('`') || word.contains("//:") || word.contains(".www") {
            self.written.push(' ');
        }
        let ticks = backticks(code, 1);
        let pad = if code.contains('`') || code.starts_with(' ') && code.ends_with(' ') { " " } else { "" };
        self.markup(&format!("{ticks}{pad}{code}{pad}{ticks}"));
    }

    /// Feishu follows only web links, and shows only images that were uploaded to it.
    fn link(&mut self, url: &str, node: Node<'_>, source: &Source) {
        let label = words(node);
        let bare = ["", "http://", "mailto:"].iter().any(|scheme| url.strip_prefix(scheme) == Some(&label));
        if !is_web(url) || self.in_link {
            self.children(node, source);
            if label.is_empty() {
                self.pending.push_str(url);
            } else if !bare && !url.is_empty() {
                self.pending.extend([" (", url, ")"]);
            }
        } else if bare {
            // An address that is found in text runs to the next space, and Chinese has none.
            let end = label.find(|c: char| !c.is_ascii() && !c.is_alphanumeric()).unwrap_or(label.len());
            let (address, rest) = label.split_at(end);
            self.web_link(url.strip_suffix(rest).unwrap_or(url), |inline| inline.pending.push_str(address));
            self.pending.push_str(rest);
        } else if label.trim().is_empty() {
            self.web_link(url, |inline| inline.pending.push_str(url));
        } else {
            self.web_link(url, |inline| inline.children(node, source));
        }
    }

    fn web_link(&mut self, url: &str, label: impl FnOnce(&mut Self)) {
        self.flush();
        if self.written.ends_with('!') {
            self.written.pop();
            self.written.push_str(&entity('!'));
        }
        self.markup("[");
        self.in_link = true;
        label(self);
        self.in_link = false;
        self.markup("](");
        for c in url.chars() {
            if c.is_whitespace() || c.is_control() || "<>()\\\"'`|".contains(c) {
                self.written.extend(c.to_string().bytes().map(|byte| format!("%{byte:02X}")));
            } else {
                self.written.push(c);
            }
        }
        self.written.push(')');
    }

    fn markup(&mut self, markup: &str) {
        self.flush();
        self.fragile = false;
        self.written.push_str(markup);
    }

    fn flush(&mut self) {
        let pending = std::mem::take(&mut self.pending);
        for (index, line) in pending.split('\n').enumerate() {
            if index > 0 {
                // Feishu may drop a single newline.
                self.markup(BREAK);
            }
            self.escape(line.strip_suffix('\r').unwrap_or(line));
        }
    }

    fn escape(&mut self, mut line: &str) {
        let mut block_sign = None;
        if self.written.is_empty() || self.written.ends_with(BREAK) {
            let unindented = line.trim_start_matches([' ', '\t']);
            let width = line[..line.len() - unindented.len()].chars().map(|c| if c == ' ' { 1 } else { 4 }).sum();
            self.written.push_str(&"\u{a0}".repeat(width));
            line = unindented;
            block_sign = starts_block(line);
        }
        for (at, c) in line.char_indices() {
            let is_markup = match c {
                '&' | '<' | '>' | '*' | '_' | '`' | '[' | ']' | '\\' | '~' | '|' | '#' | '\r' => true,
                ':' => starts_emoji(&line[at + 1..]),
                _ => block_sign == Some(at),
            };
            if std::mem::take(&mut self.fragile) && c.is_alphanumeric() || is_markup {
                self.written.push_str(&entity(c));
            } else {
                self.written.push(c);
            }
        }
    }
}

/// A node's text, without its formatting.
pub fn words(node: Node<'_>) -> String {
    let mut words = String::new();
    for descendant in node.descendants() {
        match &descendant.data().value {
            NodeValue::Text(text) => words.push_str(text),
            NodeValue::Code(code) => words.push_str(&code.literal),
            NodeValue::HtmlInline(html) => words.push_str(html),
            NodeValue::SoftBreak | NodeValue::LineBreak => words.push('\n'),
            NodeValue::TableCell => words.push(' '),
            _ => {}
        }
    }
    words
}

/// The signs as they were typed, where Markdown sees formatting in what is meant literally:
/// `pkg/__init__.py`, `src/_app_/`, `1~2 or 3~4`.
fn accidental(delimiter: &str, node: Node<'_>, source: &Source) -> Option<&'static str> {
    let (before, typed) = source.around(node.data().sourcepos.start);
    let in_path = before.ends_with(['/', '\\', '.']);
    match delimiter {
        "~~" if typed.starts_with('~') && !typed.starts_with("~~") => Some("~"),
        "*" if typed.starts_with('_') && in_path => Some("_"),
        "**" if typed.starts_with("__") && (in_path || !words(node).contains(char::is_whitespace)) => Some("__"),
        _ => None,
    }
}

fn in_cell(node: Node<'_>) -> bool {
    node.ancestors().take(DEEPEST + 1).any(|ancestor| matches!(ancestor.data().value, NodeValue::TableCell))
}

fn is_web(url: &str) -> bool {
    ["http://", "https://"].iter().any(|scheme| url.strip_prefix(scheme).is_some_and(|rest| !rest.is_empty()))
}

/// The offset of a sign that would make a list item or a rule of this line.
fn starts_block(line: &str) -> Option<usize> {
    let rest = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let is_sign = match rest.strip_prefix(['.', ')']) {
        Some(after) if rest.len() < line.len() => after.chars().next().is_none_or(char::is_whitespace),
        _ => line.starts_with(['-', '+', '=']),
    };
    is_sign.then_some(line.len() - rest.len())
}

/// Whether text that follows a colon would complete a name such as `:OK:`.
fn starts_emoji(text: &str) -> bool {
    let rest = text.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
    rest.len() < text.len() && rest.starts_with(':')
}

fn entity(c: char) -> String {
    if c == '&' { "&amp;".to_owned() } else { format!("&#{};", u32::from(c)) }
}
