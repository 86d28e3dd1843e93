//! A view as plain text, for when a platform refuses its drawn form.

use agentbot_model::chat::typed_form;
use agentbot_model::text::channel as text;
use agentbot_model::{Block, Button, View};

use crate::markdown::fenced;

pub fn plain(view: &View) -> String {
    paragraphs(view.title.as_deref(), &view.blocks)
}

fn paragraphs(title: Option<&str>, blocks: &[Block]) -> String {
    let all = title.map(str::to_owned).into_iter().chain(blocks.iter().map(paragraph));
    all.filter(|paragraph| !paragraph.is_empty()).collect::<Vec<_>>().join("\n\n")
}

fn paragraph(block: &Block) -> String {
    match block {
        Block::Text(text) | Block::Note(text) | Block::Markdown(text) => text.clone(),
        Block::Code { language, text } => fenced(language, text),
        Block::Fields(fields) => lines(fields.iter().map(|(label, value)| field(label, value))),
        Block::Table { header, rows } => lines([header].into_iter().chain(rows).map(|row| row.join(" | "))),
        Block::Panel { title, blocks, .. } => paragraphs(Some(title), blocks),
        Block::Buttons(buttons) => lines(buttons.iter().filter_map(what_to_type)),
    }
}

fn field(label: &str, value: &str) -> String {
    if label.is_empty() { value.to_owned() } else { [label, value].join(&text::colon()) }
}

fn what_to_type(button: &Button) -> Option<String> {
    typed_form(&button.command).map(|typed| text::type_instead(&button.label, typed))
}

fn lines(lines: impl Iterator<Item = String>) -> String {
    lines.collect::<Vec<_>>().join("\n")
}
