//! Markdown as Feishu shows it.

use comrak::nodes::{Node, NodeValue};

const LIVE_TAGS: [&str; 10] =
    ["at", "person", "font", "a", "link", "text_tag", "number_tag", "local_datetime", "raw", "hr"];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Tables {
    Shown,
    /// As in a post.
    Blank,
}

#[derive(Default)]
pub(super) struct Seen {
    pub text: String,
    pub tables: usize,
    pub images: Vec<String>,
    pub links: Vec<String>,
    pub mentions: Vec<String>,
}

pub(super) fn read(markdown: &str, tables: Tables) -> Seen {
    let mut options = comrak::Options::default();
    options.extension.table = true;
    options.extension.strikethrough = true;
    let arena = comrak::Arena::new();
    let mut seen = Seen::default();
    seen.visit(comrak::parse_document(&arena, markdown, &options), tables);
    seen.text.truncate(seen.text.trim_end_matches('\n').len());
    seen
}

impl Seen {
    fn visit(&mut self, node: Node<'_>, tables: Tables) {
        let value = &node.data().value;
        match value {
            NodeValue::Text(text) => self.text.push_str(text),
            NodeValue::Code(code) => self.text.push_str(&code.literal),
            NodeValue::CodeBlock(block) => self.text.push_str(&block.literal),
            NodeValue::SoftBreak | NodeValue::LineBreak => self.text.push('\n'),
            NodeValue::HtmlInline(tag) => self.tag(tag),
            // Feishu has no HTML blocks. An invisible character in front makes this one a paragraph, where each tag stands alone.
            NodeValue::HtmlBlock(block) => {
                let lines: String = block.literal.lines().map(|line| format!("\u{2063}{line}\n")).collect();
                let inner = read(&lines, tables);
                self.text.push_str(&inner.text.replace('\u{2063}', ""));
                self.images.extend(inner.images);
                self.links.extend(inner.links);
                self.mentions.extend(inner.mentions);
            }
            NodeValue::Link(link) => self.links.push(link.url.clone()),
            NodeValue::Image(image) => self.images.push(image.url.clone()),
            NodeValue::Table(_) if tables == Tables::Blank => return,
            NodeValue::Table(_) => self.tables += 1,
            NodeValue::TableCell if node.previous_sibling().is_some() => self.text.push_str(" | "),
            _ => {}
        }
        node.children().for_each(|child| self.visit(child, tables));
        let ends_line = value.block() && !matches!(value, NodeValue::TableCell);
        if ends_line && !self.text.is_empty() && !self.text.ends_with('\n') {
            self.text.push('\n');
        }
    }

    fn tag(&mut self, tag: &str) {
        self.mentions.extend(mentions(tag));
        match tag.trim_start_matches(['<', '/']).split([' ', '/', '>']).next().unwrap_or_default() {
            "br" => self.text.push('\n'),
            name if LIVE_TAGS.contains(&name) => {}
            _ => self.text.push_str(tag),
        }
    }
}

/// The ids in the `<at>` tags of a text.
pub(super) fn mentions(text: &str) -> Vec<String> {
    let id = |rest: &str| {
        let (attributes, _) = rest.strip_prefix(char::is_whitespace)?.split_once('>')?;
        Some(attributes.split_once('=')?.1.trim_matches(['"', '\'', ' ', '/']).to_string())
    };
    text.split("<at").skip(1).filter_map(id).collect()
}
