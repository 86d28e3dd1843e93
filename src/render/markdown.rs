//! Untrusted Markdown. HTML and link targets are shown as they were written.

use anstyle::Style;
use comrak::nodes::{ListType, Node, NodeList, NodeValue};
use comrak::{Arena, Options};

use super::{Line, Page, style};

/// Anything nested more deeply is shown as source, which keeps the recursion off the end of the stack.
const DEEPEST: usize = 64;

impl Page {
    pub fn markdown(&mut self, source: &str) -> &mut Self {
        let mut options = Options::default();
        options.extension.table = true;
        options.extension.strikethrough = true;
        options.extension.tasklist = true;
        options.extension.cjk_friendly_emphasis = true;
        let arena = Arena::new();
        let document = comrak::parse_document(&arena, source, &options);
        if document.descendants().any(|node| node.ancestors().nth(DEEPEST).is_some()) {
            return self.text(source, style::PLAIN);
        }
        self.spaced(document)
    }

    fn spaced(&mut self, parent: Node<'_>) -> &mut Self {
        for (index, child) in parent.children().enumerate() {
            if index > 0 {
                self.blank();
            }
            self.node(child);
        }
        self
    }

    fn node(&mut self, node: Node<'_>) -> &mut Self {
        match &node.data().value {
            NodeValue::Heading(heading) if heading.level == 1 => self.wrapped(&inline(node, style::BOLD.underline())),
            NodeValue::Heading(_) => self.wrapped(&inline(node, style::BOLD)),
            NodeValue::BlockQuote => self.barred(style::DIM, |page| page.spaced(node)),
            NodeValue::List(list) => self.list(node, list),
            NodeValue::CodeBlock(block) => self.code(block.info.split(' ').next().unwrap_or_default(), &block.literal),
            NodeValue::HtmlBlock(block) => self.text(block.literal.trim_end(), style::PLAIN),
            NodeValue::ThematicBreak(_) => self.text(&"─".repeat(self.width.min(40)), style::DIM),
            NodeValue::Table(table) => {
                let row = |(index, row): (usize, Node<'_>)| {
                    let style = if index == 0 { style::BOLD } else { style::PLAIN };
                    row.children().map(|cell| inline(cell, style)).collect()
                };
                self.table(&node.children().enumerate().map(row).collect::<Vec<_>>(), &table.alignments)
            }
            _ => self.wrapped(&inline(node, style::PLAIN)),
        }
    }

    fn list(&mut self, node: Node<'_>, list: &NodeList) -> &mut Self {
        for (index, item) in node.children().enumerate() {
            let marker = match (&item.data().value, list.list_type) {
                (NodeValue::TaskItem(task), _) => if task.symbol.is_some() { "[x] " } else { "[ ] " }.to_owned(),
                (_, ListType::Ordered) => format!("{}. ", list.start + index),
                (_, ListType::Bullet) => "• ".to_owned(),
            };
            if index > 0 && !list.tight {
                self.blank();
            }
            self.hanging(Line::new(&marker, style::DIM), |page| match list.tight {
                true => item.children().fold(page, Self::node),
                false => page.spaced(item),
            });
        }
        self
    }
}

fn inline(parent: Node<'_>, style: Style) -> Line {
    parent.children().fold(Line::default(), |line, node| match &node.data().value {
        NodeValue::Text(text) => line.and(text, style),
        NodeValue::HtmlInline(html) => line.and(html, style),
        NodeValue::Code(code) => line.and(&code.literal, style.fg_color(style::ACCENT.get_fg_color())),
        NodeValue::SoftBreak | NodeValue::LineBreak => line.and("\n", style),
        NodeValue::Emph(_) => line.join(inline(node, style.italic())),
        NodeValue::Strong(_) => line.join(inline(node, style.bold())),
        NodeValue::Strikethrough(_) => line.join(inline(node, style.strikethrough())),
        NodeValue::Link(link) | NodeValue::Image(link) => {
            let is_url = |label: Node<'_>| matches!(&label.data().value, NodeValue::Text(text) if *text == link.url);
            let is_bare = node.first_child().is_some_and(is_url);
            let line = line.join(inline(node, style.underline()));
            if is_bare { line } else { line.and(&format!(" ({})", link.url), style::DIM) }
        }
        _ => line.join(inline(node, style)),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(width: usize, source: &str, expected: &str) {
        assert_eq!(Page::new(width).markdown(source).plain(), expected);
    }

    #[test]
    fn blocks_are_drawn_without_their_marks() {
        check(
            24,
            "# Title\n**bold** `a_b` [site](http://a.b)\n\n- one two three four five six\n  1. in\n- [x] done\n\n> said\n\n```rs\nlet a;\n```",
            "Title\n\nbold a_b site\n(http://a.b)\n\n• one two three four\n  five six\n  1. in\n[x] done\n\n│ said\n\n  let a;\n",
        );
    }

    #[test]
    fn tables_align_by_columns_and_wrap_to_fit() {
        check(80, "|名称|n|\n|--|--:|\n|汉字表|1|\n|a|200|", "名称      n\n──────  ───\n汉字表    1\na       200\n");
        check(
            16,
            "|a|b|\n|-|-|\n|one|two three four five|",
            "a    b\n───  ───────────\none  two three\n     four five\n",
        );
    }

    #[test]
    fn entities_and_html_cannot_reach_the_terminal() {
        check(80, "&#27;[2J <b>x</b> Vec<T> 3 * 4 * 5", "␛[2J <b>x</b> Vec<T> 3 * 4 * 5\n");
    }

    #[test]
    fn endless_nesting_is_shown_as_source() {
        let emphasis = format!("{}b{}", "*a **a ".repeat(20_000), " a** a*".repeat(20_000));
        let images = format!("{}b{}", "![".repeat(20_000), "](u)".repeat(20_000));
        for source in [">".repeat(50_000), "- ".repeat(5000) + "b", emphasis, images] {
            check(usize::MAX, &source, &format!("{source}\n"));
        }
    }
}
