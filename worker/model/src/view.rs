//! What to show, without saying how. Each channel draws a view in its own way.

use serde::{Deserialize, Serialize};

use crate::{Invocation, Question};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct View {
    pub title: Option<String>,
    pub tone: Tone,
    pub blocks: Vec<Block>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tone {
    #[default]
    Neutral,
    Active,
    Success,
    Warning,
    Danger,
}

/// Every string is literal text, except in [`Block::Markdown`], which is untrusted Markdown.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Block {
    Text(String),
    /// Small print.
    Note(String),
    Markdown(String),
    Code {
        language: String,
        text: String,
    },
    /// Labels and their values.
    Fields(Vec<(String, String)>),
    Table {
        header: Vec<String>,
        rows: Vec<Vec<String>>,
    },
    /// Starts folded. One that keeps its `id` stays open when its message is updated.
    Panel {
        id: u32,
        title: String,
        blocks: Vec<Block>,
    },
    Buttons(Vec<Button>),
    /// Nothing is sent until `submit` is clicked.
    Form {
        questions: Vec<Question>,
        submit: Button,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Button {
    pub label: String,
    pub style: ButtonStyle,
    /// Runs with the rights of whoever clicks.
    pub invocation: Invocation,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ButtonStyle {
    Plain,
    Primary,
    Danger,
}

impl Button {
    pub fn plain(label: String, invocation: impl Into<Invocation>) -> Self {
        Self { label, style: ButtonStyle::Plain, invocation: invocation.into() }
    }

    pub fn primary(label: String, invocation: impl Into<Invocation>) -> Self {
        Self { label, style: ButtonStyle::Primary, invocation: invocation.into() }
    }

    pub fn danger(label: String, invocation: impl Into<Invocation>) -> Self {
        Self { label, style: ButtonStyle::Danger, invocation: invocation.into() }
    }
}

impl View {
    pub fn titled(title: impl Into<String>) -> Self {
        Self { title: Some(title.into()), ..Self::default() }
    }

    pub fn text(text: impl Into<String>) -> Self {
        Self::default().with(Block::Text(text.into()))
    }

    #[must_use]
    pub fn tone(mut self, tone: Tone) -> Self {
        self.tone = tone;
        self
    }

    #[must_use]
    pub fn with(self, block: Block) -> Self {
        self.extend([block])
    }

    #[must_use]
    pub fn extend(mut self, blocks: impl IntoIterator<Item = Block>) -> Self {
        self.blocks.extend(blocks);
        self
    }

    /// Visits every string that a person would read.
    pub fn each_text(&mut self, visit: &mut impl FnMut(&mut String)) {
        self.title.iter_mut().for_each(&mut *visit);
        self.blocks.iter_mut().for_each(|block| block.each_text(visit));
    }
}

impl Block {
    pub fn code(language: &str, text: impl Into<String>) -> Self {
        Self::Code { language: language.to_owned(), text: text.into() }
    }

    fn each_text(&mut self, visit: &mut impl FnMut(&mut String)) {
        match self {
            Self::Text(text) | Self::Note(text) | Self::Markdown(text) | Self::Code { text, .. } => visit(text),
            Self::Fields(fields) => fields.iter_mut().flat_map(|(label, value)| [label, value]).for_each(visit),
            Self::Table { header, rows } => header.iter_mut().chain(rows.iter_mut().flatten()).for_each(visit),
            Self::Panel { title, blocks, .. } => {
                visit(title);
                blocks.iter_mut().for_each(|block| block.each_text(visit));
            }
            Self::Form { questions, .. } => {
                for question in questions {
                    visit(&mut question.text);
                    for option in &mut question.options {
                        std::iter::once(&mut option.label).chain(&mut option.description).for_each(&mut *visit);
                    }
                }
            }
            Self::Buttons(buttons) => buttons.iter_mut().map(|button| &mut button.label).for_each(visit),
        }
    }
}

/// The first line of `text`, cut to `most` characters, with an ellipsis where anything is left out.
pub fn headline(text: &str, most: usize) -> String {
    let text = text.trim();
    let mut line: String = text.lines().next().unwrap_or_default().chars().take(most).collect();
    if line.len() < text.len() {
        line.push('…');
    }
    line
}

/// A size for people.
pub fn file_size(bytes: u64) -> String {
    match bytes {
        ..1_000 => format!("{bytes} B"),
        1_000..1_000_000 => format!("{:.1} kB", bytes as f64 / 1e3),
        _ => format!("{:.1} MB", bytes as f64 / 1e6),
    }
}

/// The beginning and end of `text`, together about `most` bytes.
pub fn abridge(text: &str, most: usize) -> String {
    if text.len() <= most {
        return text.to_owned();
    }
    let head = &text[..text.floor_char_boundary(most / 2)];
    let tail = &text[text.ceil_char_boundary(text.len() - most / 2)..];
    format!("{head}\n…\n{tail}")
}
