//! A view as a card (JSON 2.0) or as a text message.

mod blocks;
mod controls;
mod inline;
#[cfg(test)]
mod tests;

use std::collections::HashSet;

use agentbot_model::{Block, Button, Tone, View, headline};
use serde_json::{Value, json};

use crate::markdown::fenced;
use crate::plain::plain;
use inline::Inline;

/// Containers nest five deep, and a row of buttons takes two of the levels. Deeper panels are drawn open.
const PANEL_DEPTH: usize = 3;
const LONGEST_SUMMARY: usize = 60;

pub struct Card {
    pub json: Value,
    /// As Feishu counts them: nested ones and each text too.
    pub elements: usize,
    pub tables: usize,
    pub has_rows: bool,
}

/// Which buttons stand side by side. The others stand one under another, which takes a third fewer elements.
#[derive(Clone, Copy, Default)]
pub enum Rows {
    #[default]
    Everywhere,
    OutsidePanels,
    Nowhere,
}

/// One of the card's elements gets `mark` as its id.
pub fn card(view: &View, mark: &str, rows: Rows) -> Card {
    let mut painter = Painter { mark: Some(mark), rows, ..Painter::default() };
    let mut elements = painter.blocks(&view.blocks, 0);
    if painter.mark.is_some() {
        elements.push(painter.marked(markdown("")));
    }
    let mut json = json!({ "schema": "2.0", "config": { "update_multi": true } });
    json["body"]["elements"] = elements.into();
    let title = view.title.as_deref().filter(|title| !title.trim().is_empty());
    if let Some(title) = title {
        json["header"] = json!({ "title": plain_text(title), "template": colour(view.tone) });
    }
    let summary: Vec<_> = title.into_iter().chain(painter.opening.as_deref()).collect();
    if !summary.is_empty() {
        json["config"]["summary"]["content"] = defuse(&headline(&summary.join(" · "), LONGEST_SUMMARY)).into();
    }
    Card { elements: count_elements(&json), tables: painter.tables, has_rows: painter.has_rows, json }
}

pub fn text(view: &View) -> Value {
    let text = plain(view);
    // Feishu refuses an empty message.
    json!({ "text": if text.trim().is_empty() { "…".to_owned() } else { defuse(&text) } })
}

/// Where `text` has what could be the start of a mention's tag.
fn mention_tags(text: &str) -> impl Iterator<Item = usize> {
    text.match_indices('<').map(|(at, _)| at).filter(|&at| match text[at + 1..].trim_start().as_bytes() {
        [b'a' | b'A', b't' | b'T', rest @ ..] => rest.first().is_none_or(|next| !next.is_ascii_alphanumeric()),
        _ => false,
    })
}

/// Breaks mention tags with an invisible space, for places that have no escapes.
fn defuse(text: &str) -> String {
    break_tags(text, mention_tags(text))
}

/// Code gets copied, so only a tag that can have attributes is broken, and `i < at` is not.
fn code_block(language: &str, code: &str) -> String {
    let is_tag = |&at: &usize| matches!(code.as_bytes()[at + 1..], [b'a' | b'A', _, next, ..] if next.is_ascii_whitespace() || next == b'/');
    fenced(language, &break_tags(code, mention_tags(code).filter(is_tag)))
}

fn break_tags(text: &str, starts: impl Iterator<Item = usize>) -> String {
    let (mut defused, mut done) = (String::new(), 0);
    for at in starts {
        defused.extend([&text[done..=at], "\u{200b}"]);
        done = at + 1;
    }
    defused + &text[done..]
}

#[derive(Default)]
struct Painter<'a> {
    /// Until an element takes it.
    mark: Option<&'a str>,
    rows: Rows,
    has_rows: bool,
    panels: HashSet<u32>,
    forms: usize,
    /// Forms that wait to be put after the panel that holds them. Feishu takes them only at the root.
    lifted: Vec<Value>,
    tables: usize,
    /// The first words of the body, for the chat list.
    opening: Option<String>,
}

impl Painter<'_> {
    fn blocks(&mut self, blocks: &[Block], depth: usize) -> Vec<Value> {
        let mut elements = Vec::new();
        for block in blocks {
            match block {
                Block::Panel { title, blocks, .. } if depth >= PANEL_DEPTH => {
                    elements.push(literal(title));
                    elements.extend(self.blocks(blocks, depth));
                }
                Block::Panel { id, title, blocks } => elements.push(self.panel(*id, title, blocks, depth)),
                Block::Buttons(buttons) => elements.extend(self.buttons(buttons, depth)),
                Block::Form { questions, submit } => {
                    questions.iter().for_each(|question| self.opens_with(&question.text));
                    self.lifted.push(controls::form(self.forms, questions, submit));
                    self.forms += 1;
                }
                _ => elements.extend(self.leaf(block).map(|element| self.marked(element))),
            }
            if depth == 0 {
                elements.append(&mut self.lifted);
            }
        }
        elements
    }

    fn buttons(&mut self, buttons: &[Button], depth: usize) -> Vec<Value> {
        let drawn = buttons.iter().map(controls::button);
        if buttons.len() > 1 && matches!((self.rows, depth), (Rows::Everywhere, _) | (Rows::OutsidePanels, 0)) {
            self.has_rows = true;
            vec![controls::row(drawn)]
        } else {
            drawn.collect()
        }
    }

    fn marked(&mut self, mut element: Value) -> Value {
        if let Some(mark) = self.mark.take() {
            element["element_id"] = mark.into();
        }
        element
    }

    fn opens_with(&mut self, text: &str) {
        if self.opening.is_none() {
            let first = text.lines().find(|line| !line.trim().is_empty());
            self.opening = first.map(|line| headline(line, LONGEST_SUMMARY));
        }
    }

    /// Nothing for a block that has nothing to show.
    fn leaf(&mut self, block: &Block) -> Option<Value> {
        match block {
            Block::Text(text) if !text.trim().is_empty() => {
                self.opens_with(text);
                Some(literal(text.trim_end_matches('\n')))
            }
            Block::Note(text) if !text.trim().is_empty() => {
                let content = format!("<font color='grey'>{}</font>", Inline::literal(text));
                Some(json!({ "tag": "markdown", "content": content, "text_size": "notation" }))
            }
            Block::Markdown(text) => {
                let drawn = blocks::redraw(text);
                self.tables += drawn.tables;
                self.opens_with(&drawn.opening);
                (!drawn.text.is_empty()).then(|| markdown(&drawn.text))
            }
            Block::Code { language, text } if !text.is_empty() => {
                self.opens_with(text);
                Some(markdown(&code_block(language, text)))
            }
            Block::Fields(fields) if !fields.is_empty() => Some(markdown(&Inline::fields(fields))),
            Block::Table { header, rows } if rows.iter().chain([header]).any(|row| !row.is_empty()) => {
                self.tables += 1;
                let cells = |row: &Vec<String>| row.iter().map(|cell| Inline::literal(cell)).collect();
                Some(markdown(&blocks::table([header].into_iter().chain(rows).map(cells).collect(), &[])))
            }
            _ => None,
        }
    }

    fn panel(&mut self, id: u32, title: &str, blocks: &[Block], depth: usize) -> Value {
        let id = self.panels.insert(id).then(|| format!("panel_{id}"));
        // What is folded away does not speak for the card.
        let opening = self.opening.replace(String::new());
        let elements = self.blocks(blocks, depth + 1);
        self.opening = opening;
        if elements.is_empty() {
            return literal(title);
        }
        let mut panel = json!({
            "tag": "collapsible_panel",
            "expanded": false,
            "header": {
                "title": plain_text(title),
                "icon": { "tag": "standard_icon", "token": "down-small-ccm_outlined" },
                "icon_position": "right",
                "icon_expanded_angle": -180,
            },
            "border": { "color": "grey", "corner_radius": "6px" },
        });
        panel["elements"] = elements.into();
        if let Some(id) = id {
            panel["element_id"] = id.into();
        }
        panel
    }
}

fn plain_text(content: &str) -> Value {
    json!({ "tag": "plain_text", "content": content })
}

fn literal(text: &str) -> Value {
    json!({ "tag": "div", "text": plain_text(text) })
}

fn markdown(content: &str) -> Value {
    json!({ "tag": "markdown", "content": content })
}

fn colour(tone: Tone) -> &'static str {
    match tone {
        Tone::Neutral => "grey",
        Tone::Active => "blue",
        Tone::Success => "green",
        Tone::Warning => "orange",
        Tone::Danger => "red",
    }
}

fn count_elements(json: &Value) -> usize {
    match json {
        Value::Array(items) => items.iter().map(count_elements).sum(),
        Value::Object(fields) => {
            usize::from(fields.contains_key("tag")) + fields.values().map(count_elements).sum::<usize>()
        }
        _ => 0,
    }
}
