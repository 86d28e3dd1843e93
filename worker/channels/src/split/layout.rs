//! A view as one run of positions, any stretch of which is a view again.

use std::ops::Range;

use agentbot_model::{Block, Button, Tone, View, headline};

use super::grid::Grid;
use super::outline::Outline;
use super::{Reopen, Seam, text_has_seam};

/// A title of more characters is repeated only in part, and given once in full as text.
const LONGEST_TITLE: usize = 100;

pub struct Layout<'a> {
    title: Option<String>,
    tone: Tone,
    pieces: Vec<Piece<'a>>,
    /// The panels that pieces lie in, as id and title.
    panels: Vec<(u32, String)>,
}

struct Piece<'a> {
    span: Range<usize>,
    /// The panels around it, outermost first.
    path: Vec<usize>,
    content: Content<'a>,
}

enum Content<'a> {
    Text(&'a str),
    Note(&'a str),
    Code {
        language: &'a str,
        text: &'a str,
    },
    Markdown(Outline),
    Fields(Grid<'a>),
    Table(Grid<'a>),
    Buttons(&'a [Button]),
    /// Is never cut, since one click submits all of it.
    Form(&'a Block),
    /// Stands in a panel that holds nothing else, so that its title is kept.
    Nothing,
}

/// What is moved to the last part.
struct Closing<'a> {
    /// A view's only row of buttons is about all of it. Several rows are each about what is next to them.
    takes_buttons: bool,
    contents: Vec<Content<'a>>,
}

impl<'a> Layout<'a> {
    pub fn new(view: &'a View) -> Self {
        let mut layout = Self { title: None, tone: view.tone, pieces: Vec::new(), panels: Vec::new() };
        layout.title = view.title.as_deref().map(repeatable);
        let mut closing = Closing { takes_buttons: rows_of_buttons(&view.blocks) == 1, contents: Vec::new() };
        layout.add(view.title.as_deref(), &view.blocks, &[], &mut closing);
        closing.contents.into_iter().for_each(|content| layout.push(&[], content));
        layout
    }

    fn add(&mut self, title: Option<&'a str>, blocks: &'a [Block], path: &[usize], closing: &mut Closing<'a>) {
        if let Some(title) = title.filter(|title| is_long(title)) {
            self.push(path, Content::Text(title));
        }
        for block in blocks {
            match block {
                Block::Text(text) => self.push(path, Content::Text(text)),
                Block::Note(text) => self.push(path, Content::Note(text)),
                Block::Code { language, text } => self.push(path, Content::Code { language, text }),
                Block::Markdown(text) => self.push(path, Content::Markdown(Outline::new(text))),
                Block::Fields(fields) => self.push(path, Content::Fields(Grid::of_fields(fields))),
                Block::Table { header, rows } => self.push(path, Content::Table(Grid::of_table(header, rows))),
                Block::Buttons(buttons) if closing.takes_buttons => closing.contents.push(Content::Buttons(buttons)),
                Block::Buttons(buttons) => self.push(path, Content::Buttons(buttons)),
                Block::Form { .. } => closing.contents.push(Content::Form(block)),
                Block::Panel { id, title, blocks } => {
                    let (path, start) = ([path, &[self.panels.len()]].concat(), self.len());
                    self.panels.push((*id, repeatable(title)));
                    self.add(Some(title), blocks, &path, closing);
                    if self.len() == start {
                        self.push(&path, Content::Nothing);
                    }
                }
            }
        }
    }

    fn push(&mut self, path: &[usize], content: Content<'a>) {
        let span = self.len()..self.len() + content.len();
        if !span.is_empty() {
            self.pieces.push(Piece { span, path: path.to_vec(), content });
        }
    }

    pub fn len(&self) -> usize {
        self.pieces.last().map_or(0, |piece| piece.span.end)
    }

    /// The index of the piece that holds a position.
    fn index(&self, at: usize) -> usize {
        self.pieces.partition_point(|piece| piece.span.end <= at)
    }

    pub fn end_of_piece(&self, at: usize) -> usize {
        self.pieces.get(self.index(at)).map_or(self.len(), |piece| piece.span.end)
    }

    pub fn has_seam(&self, at: usize, seam: Seam) -> bool {
        let index = self.index(at);
        let Some(piece) = self.pieces.get(index) else { return true };
        if at > piece.span.start {
            return piece.content.has_seam(at - piece.span.start, seam);
        }
        let best = match self.pieces[..index].last() {
            // Buttons stay with what they are about.
            Some(before) if before.path == piece.path && matches!(piece.content, Content::Buttons(_)) => {
                Seam::Character
            }
            Some(before) if !piece.path.is_empty() && before.path.first() == piece.path.first() => Seam::Item,
            _ => Seam::Block,
        };
        seam <= best
    }

    pub fn view(&self, range: Range<usize>, reopen: Reopen) -> View {
        let pieces = &self.pieces[self.index(range.start)..=self.index(range.end - 1)];
        View { title: self.title.clone(), tone: self.tone, blocks: self.blocks(pieces, 0, &range, reopen) }
    }

    fn blocks(&self, pieces: &[Piece], depth: usize, range: &Range<usize>, reopen: Reopen) -> Vec<Block> {
        let mut blocks = Vec::new();
        for run in pieces.chunk_by(|a, b| a.path.get(depth) == b.path.get(depth)) {
            match run[0].path.get(depth) {
                Some(&panel) => {
                    let (id, title) = self.panels[panel].clone();
                    blocks.push(Block::Panel { id, title, blocks: self.blocks(run, depth + 1, range, reopen) });
                }
                None => blocks.extend(run.iter().filter_map(|Piece { span, content, .. }| {
                    content.block(range.start.saturating_sub(span.start)..range.end.min(span.end) - span.start, reopen)
                })),
            }
        }
        blocks
    }
}

impl Content<'_> {
    fn len(&self) -> usize {
        match self {
            Self::Text(text) | Self::Note(text) | Self::Code { text, .. } => text.len(),
            Self::Markdown(outline) => outline.len(),
            Self::Fields(grid) | Self::Table(grid) => grid.len(),
            Self::Buttons(buttons) => buttons.len(),
            Self::Form(_) | Self::Nothing => 1,
        }
    }

    fn has_seam(&self, at: usize, seam: Seam) -> bool {
        match self {
            Self::Text(text) | Self::Note(text) | Self::Code { text, .. } => text_has_seam(text, at, seam),
            Self::Markdown(outline) => outline.has_seam(at, seam),
            Self::Fields(grid) | Self::Table(grid) => grid.has_seam(at, seam),
            Self::Buttons(_) | Self::Form(_) | Self::Nothing => seam == Seam::Character,
        }
    }

    fn block(&self, range: Range<usize>, reopen: Reopen) -> Option<Block> {
        Some(match self {
            Self::Text(text) => Block::Text(text[range].to_owned()),
            Self::Note(text) => Block::Note(text[range].to_owned()),
            Self::Code { language, text } => Block::code(language, &text[range]),
            Self::Markdown(outline) => Block::Markdown(outline.slice(range, reopen)),
            Self::Fields(grid) => grid.fields(range),
            Self::Table(grid) => grid.table(range, reopen),
            Self::Buttons(buttons) => Block::Buttons(buttons[range].to_vec()),
            Self::Form(form) => (*form).clone(),
            Self::Nothing => return None,
        })
    }
}

fn rows_of_buttons(blocks: &[Block]) -> usize {
    let each = blocks.iter().map(|block| match block {
        Block::Panel { blocks, .. } => rows_of_buttons(blocks),
        other => usize::from(matches!(other, Block::Buttons(_))),
    });
    each.sum()
}

fn is_long(title: &str) -> bool {
    title.chars().nth(LONGEST_TITLE).is_some()
}

fn repeatable(title: &str) -> String {
    if is_long(title) { headline(title, LONGEST_TITLE) } else { title.to_owned() }
}
