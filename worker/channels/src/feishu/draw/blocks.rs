//! Untrusted Markdown, written anew from its tree, so that the only markup in the result is ours.

use comrak::nodes::{ListType, NodeList, NodeValue, TableAlignment};
use comrak::{Arena, Node};

use super::code_block;
use super::inline::{Inline, words};
use crate::markdown::{DEEPEST, Source, language_in};

#[derive(Default)]
pub struct Redrawn {
    pub text: String,
    pub tables: usize,
    /// The first words, without markup.
    pub opening: String,
}

pub fn redraw(text: &str) -> Redrawn {
    let source = Source::new(text);
    let arena = Arena::new();
    let document = source.parse(&arena);
    let mut writer = Writer { source: &source, drawn: Redrawn::default(), margins: Vec::new(), gap: false };
    writer.children(document, true);
    writer.drawn
}

/// A table of cells that are already Markdown. The first row is the header.
pub fn table(rows: Vec<Vec<String>>, alignments: &[TableAlignment]) -> String {
    let width = rows.iter().map(Vec::len).max().unwrap_or_default();
    let rule = (0..width).map(|column| match alignments.get(column) {
        Some(TableAlignment::Center) => ":-:|",
        Some(TableAlignment::Right) => "--:|",
        _ => "---|",
    });
    let line = |mut cells: Vec<String>| {
        cells.resize(width, String::new());
        format!("| {} |", cells.join(" | "))
    };
    let mut lines: Vec<_> = rows.into_iter().map(line).collect();
    lines.insert(lines.len().min(1), ["|"].into_iter().chain(rule).collect());
    lines.join("\n")
}

fn holds_blocks(node: Node<'_>) -> bool {
    matches!(node.data().value, NodeValue::BlockQuote | NodeValue::List(_) | NodeValue::Item(_))
}

struct Writer<'a> {
    source: &'a Source,
    drawn: Redrawn,
    /// One for each open quote and list item.
    margins: Vec<Margin>,
    /// Whether a blank line is due before the next line.
    gap: bool,
}

struct Margin {
    /// What begins its first line, until that is written.
    marker: Option<String>,
    /// What begins its other lines.
    indent: String,
}

impl Writer<'_> {
    fn children(&mut self, node: Node<'_>, loose: bool) {
        for (index, child) in node.children().enumerate() {
            // Only a list that starts at 1 may follow a line of text directly.
            let may_follow = matches!(&child.data().value, NodeValue::List(list) if list.start == 1);
            self.gap |= index > 0 && (loose || !may_follow);
            self.block(child);
        }
    }

    fn block(&mut self, node: Node<'_>) {
        match &node.data().value {
            _ if holds_blocks(node) && self.margins.len() >= DEEPEST => self.flattened(node),
            NodeValue::BlockQuote => self.container(node, "> ".to_owned(), "> ".to_owned(), true),
            NodeValue::List(list) => self.list(node, list),
            NodeValue::Heading(heading) => {
                self.opens_with(|| words(node));
                self.line(&format!("{} {}", "#".repeat(heading.level.into()), Inline::of(node, self.source)));
            }
            NodeValue::CodeBlock(code) if code.literal.is_empty() => self.line(&Inline::literal(&code.info)),
            NodeValue::CodeBlock(code) => {
                self.opens_with(|| code.literal.clone());
                if language_in(&code.info) != code.info {
                    self.line(&Inline::literal(&code.info));
                }
                self.unindented(&code_block(&code.info, &code.literal));
            }
            NodeValue::Table(shape) => {
                self.drawn.tables += 1;
                self.opens_with(|| node.first_child().map(words).unwrap_or_default());
                let rows = node.children().map(|row| self.row(row)).collect();
                self.unindented(&table(rows, &shape.alignments));
            }
            NodeValue::HtmlBlock(html) => {
                self.opens_with(|| html.literal.clone());
                self.line(&Inline::literal(&html.literal));
            }
            // It is shown because its uses may be in another part, and because `[Note]: careful` is one too.
            NodeValue::LinkReferenceDefinition(link) => {
                self.line(&Inline::literal(format!("[{}]: {} {}", link.label, link.url, link.title).trim_end()));
            }
            NodeValue::ThematicBreak(_) => self.unindented("---"),
            _ => {
                self.opens_with(|| words(node));
                self.line(&Inline::of(node, self.source));
            }
        }
    }

    fn flattened(&mut self, node: Node<'_>) {
        for leaf in node.descendants().filter(|&node| node.parent().is_some_and(holds_blocks) && !holds_blocks(node)) {
            self.block(leaf);
            self.gap = true;
        }
    }

    fn opens_with(&mut self, words: impl FnOnce() -> String) {
        if self.drawn.opening.is_empty() {
            self.drawn.opening = words();
        }
    }

    fn list(&mut self, node: Node<'_>, list: &NodeList) {
        for (index, item) in node.children().enumerate() {
            let marker = match list.list_type {
                ListType::Bullet => "- ".to_owned(),
                ListType::Ordered => format!("{}. ", list.start + index),
            };
            self.gap |= index > 0 && !list.tight;
            // Feishu asks for four spaces for each level of a list.
            let indent = " ".repeat(marker.len().max(4));
            self.container(item, marker, indent, !list.tight);
        }
    }

    fn container(&mut self, node: Node<'_>, marker: String, indent: String, loose: bool) {
        self.margins.push(Margin { marker: Some(marker), indent });
        self.children(node, loose);
        self.write_markers();
        self.gap |= self.margins.pop().is_some_and(|margin| margin.indent.is_empty());
    }

    fn row(&self, row: Node<'_>) -> Vec<String> {
        let mut cells: Vec<_> = row.children().map(|cell| Inline::of(cell, self.source)).collect();
        // The parser drops the cells beyond the header's, which a `|` in a code span is enough to make.
        if let Some((last, cell)) = cells.last_mut().zip(row.last_child()) {
            let end = cell.data().sourcepos.end;
            let (_, rest) = self.source.around((end.line, end.column + 1).into());
            let excess = rest.trim_end().trim_end_matches('|');
            if excess.starts_with('|') {
                last.extend([" ", &Inline::literal(excess)]);
            }
        }
        cells
    }

    fn line(&mut self, text: &str) {
        if text.is_empty() {
            return;
        }
        let begun = self.margins.iter().take_while(|margin| margin.marker.is_none());
        let blank: String = begun.map(|margin| margin.indent.as_str()).collect();
        self.new_line(blank.trim_end());
        let count = self.margins.len();
        for (Margin { marker, indent }, level) in self.margins.iter_mut().zip(1..) {
            // A marker that another follows on its line puts that one where its later lines expect it.
            let width = if level < count { indent.len() } else { 0 };
            self.drawn.text.push_str(&format!("{:width$}", marker.take().as_ref().unwrap_or(indent)));
        }
        self.drawn.text.push_str(text);
    }

    /// Starts a line, after a line of only `blank` if one is due.
    fn new_line(&mut self, blank: &str) {
        let gap = std::mem::take(&mut self.gap);
        if !self.drawn.text.is_empty() {
            self.drawn.text.extend(if gap { ["\n", blank, "\n"] } else { ["\n", "", ""] });
        }
    }

    /// Gives a line to containers that have none yet. A bare marker could be read as a rule or an underline.
    fn write_markers(&mut self) {
        if self.margins.iter().any(|margin| margin.marker.is_some()) {
            self.line("&#160;");
        }
    }

    /// Writes a block at the left edge, the only place where Feishu is sure to see a fence as one.
    fn unindented(&mut self, block: &str) {
        self.write_markers();
        self.gap = true;
        self.new_line("");
        self.drawn.text.push_str(block);
        self.gap = true;
        // That has ended the open list items, and what is left of them would be code if it were indented.
        self.margins
            .iter_mut()
            .filter(|margin| margin.indent.starts_with(' '))
            .for_each(|margin| margin.indent.clear());
    }
}
