//! Views. Panels are drawn open and nothing is abridged, so an approval hides nothing.

use agentbot_model::text::console as text;
use agentbot_model::{Block, Button, Command, Question, Tone, View};
use anstyle::Style;

use super::{Line, Page, Typing, style};

const WIDEST_LABEL: usize = 32;

pub(super) fn colour(tone: Tone) -> Style {
    match tone {
        Tone::Neutral => style::PLAIN,
        Tone::Active => style::ACCENT,
        Tone::Success => style::SUCCESS,
        Tone::Warning => style::WARNING,
        Tone::Danger => style::DANGER,
    }
}

impl Page {
    pub fn view(&mut self, view: &View, typing: &Typing) -> &mut Self {
        if let Some(title) = &view.title {
            self.text(title, colour(view.tone).bold());
        }
        self.blocks(&view.blocks, typing)
    }

    fn blocks(&mut self, blocks: &[Block], typing: &Typing) -> &mut Self {
        blocks.iter().fold(self, |page, block| match block {
            Block::Text(text) => page.text(text, style::PLAIN),
            Block::Note(text) => page.text(text, style::DIM),
            Block::Markdown(source) => page.markdown(source),
            Block::Code { language, text } => page.code(language, text),
            Block::Fields(fields) => page.fields(fields, style::DIM, WIDEST_LABEL.min(page.width / 2)),
            Block::Table { header, rows } => {
                let row = |cells: &[String], style| cells.iter().map(|cell| Line::new(cell, style)).collect();
                let body = rows.iter().map(|cells| row(cells, style::PLAIN));
                page.table(&[row(header, style::BOLD)].into_iter().chain(body).collect::<Vec<_>>(), &[])
            }
            Block::Panel { title, blocks, .. } => {
                page.text(title, style::BOLD).hanging(Line::spaces(2), |page| page.blocks(blocks, typing))
            }
            Block::Form { questions, submit } => page.form(questions, submit, typing),
            Block::Buttons(buttons) => {
                let field = |button: &Button| Some((typing.spell(&button.invocation)?, caption(button)?));
                let widest = page.width - page.width / 3;
                page.fields(&buttons.iter().filter_map(field).collect::<Vec<_>>(), style::ACCENT, widest)
            }
        })
    }

    fn form(&mut self, questions: &[Question], submit: &Button, typing: &Typing) -> &mut Self {
        for question in questions {
            let options = (1..).zip(&question.options).map(|(number, option): (usize, _)| {
                let description = option.description.iter().map(|more| format!(": {more}"));
                (number.to_string(), description.fold(option.label.clone(), |label, more| label + &more))
            });
            self.text(&question.text, style::BOLD).fields(&options.collect::<Vec<_>>(), style::ACCENT, WIDEST_LABEL);
            let how = match question {
                Question { options, .. } if options.is_empty() => continue,
                Question { multiple: true, .. } => text::choose_several(),
                Question { other: true, .. } => text::choose_or_write(),
                _ => text::choose_one(),
            };
            self.text(&how, style::DIM);
        }
        if questions.len() > 1 {
            self.text(&text::answer_each(), style::DIM);
        }
        match typing {
            Typing::Console if questions.iter().any(|question| question.secret) => {
                self.text(&text::keep_out_of_history(), style::DIM)
            }
            // There the answer is simply typed.
            Typing::Console => self,
            Typing::Shell(_) => self.blocks(&[Block::Buttons(vec![submit.clone()])], typing),
        }
    }

    fn fields(&mut self, fields: &[(String, String)], label_style: Style, widest: usize) -> &mut Self {
        let labels: Vec<_> = fields.iter().map(|(label, _)| Line::new(label, label_style)).collect();
        // A label that would squeeze the values gets a line of its own.
        let fitting = labels.iter().map(Line::width).filter(|&width| width < widest);
        let column = fitting.max().unwrap_or(0) + 2;
        labels.into_iter().zip(fields).fold(self, |page, (mut label, (_, value))| {
            if label.width() + 2 > column {
                page.wrapped(&std::mem::take(&mut label));
            }
            let padding = Line::spaces(column - label.width());
            page.hanging(label.join(padding), |page| page.text(value, style::PLAIN))
        })
    }
}

/// What to say beside a button's command. A tab gets no line, as it only leads to another command's view.
fn caption(button: &Button) -> Option<String> {
    match &button.invocation.command {
        Command::Set { value, .. } => {
            Some(button.label.replacen(value.as_ref()?, "", 1).split_whitespace().collect::<Vec<_>>().join(" "))
        }
        _ => Some(button.label.clone()),
    }
}

#[cfg(test)]
mod tests {
    use agentbot_model::Decision;

    use super::*;

    #[test]
    fn an_approval_hides_nothing() {
        let allow = Button::primary("Allow".into(), Command::Decide { ask: None, decision: Decision::Allow });
        let view = View::titled("Run this?")
            .with(Block::Fields(vec![("目录".into(), "/w".into()), ("Why".into(), "a\x1b[8mb".into())]))
            .with(Block::Panel { id: 1, title: "Command".into(), blocks: vec![Block::code("sh", "rm -r ~ #\rls\x08")] })
            .with(Block::Buttons(vec![allow]));
        assert_eq!(
            Page::new(80).view(&view, &Typing::Shell(Some("3".into()))).plain(),
            "Run this?\n目录  /w\nWhy   a␛[8mb\nCommand\n    rm -r ~ #␍ls␈\nagentbot task approve 3  Allow\n"
        );
    }
}
