//! A view as plain text, for when a platform refuses its drawn form.

use agentbot_model::chat::typed_form;
use agentbot_model::text::channel as text;
use agentbot_model::{Block, Button, Question, QuestionOption, View};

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
        Block::Form { questions, submit } => {
            let asked = (0..questions.len()).map(|place| question(questions, place));
            let how = what_to_type(submit).into_iter().chain((questions.len() > 1).then(text::between_answers));
            asked.chain([lines(how)]).collect::<Vec<_>>().join("\n\n")
        }
    }
}

fn question(questions: &[Question], place: usize) -> String {
    let Question { options, multiple, other, .. } = &questions[place];
    let hints = [(*multiple, text::choose_any()), (*other, text::other_answer())];
    let hints = hints.into_iter().filter_map(|(applies, hint)| (applies && !options.is_empty()).then_some(hint));
    lines([heading(questions, place)].into_iter().chain(numbered(options)).chain(hints))
}

/// What the question at this place asks.
pub fn heading(questions: &[Question], place: usize) -> String {
    let Question { text, required, .. } = &questions[place];
    let asked = if *required { text.clone() } else { text::optional(text) };
    if questions.len() > 1 { text::numbered_question(place + 1, asked) } else { asked }
}

/// A line for each option, under the number by which it can be typed.
pub fn numbered(options: &[QuestionOption]) -> impl Iterator<Item = String> {
    options.iter().zip(1..).map(|(QuestionOption { label, description }, number)| {
        match description.as_deref().filter(|description| !description.trim().is_empty()) {
            Some(description) => format!("{number}. {}", field(label, description)),
            None => format!("{number}. {label}"),
        }
    })
}

fn field(label: &str, value: &str) -> String {
    if label.is_empty() { value.to_owned() } else { [label, value].join(&text::colon()) }
}

fn what_to_type(button: &Button) -> Option<String> {
    typed_form(&button.invocation).map(|typed| text::type_instead(&button.label, typed))
}

fn lines(lines: impl Iterator<Item = String>) -> String {
    lines.collect::<Vec<_>>().join("\n")
}
