//! Cuts a view that is too large for one message into parts.
//!
//! The view is laid out as one run of positions. Each part takes about as many of them as fit, and
//! then gives some back so as to end at the best seam nearby.

mod grid;
mod layout;
mod outline;
#[cfg(test)]
mod tests;

use std::ops::Range;

use agentbot_model::text::channel as text;
use agentbot_model::{Block, View};
use unicode_segmentation::GraphemeCursor;

use layout::Layout;

/// The length tried for the first part. Later parts start from the length of the one before.
const FIRST_GUESS: usize = 16 * 1024;
/// The search for a part's end stops once it is within this fraction of the part's length.
const PRECISION: usize = 16;
/// The most bytes that are given back to keep a letter or emoji of several characters whole.
const LONGEST_GRAPHEME: usize = 128;

/// Kinds of place to cut, from the worst to the best. A place is also of every lesser kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Seam {
    Character,
    Grapheme,
    Word,
    Line,
    Item,
    Block,
}

/// Whether a part that begins inside a table, list or code block begins by opening it again.
#[derive(Clone, Copy, PartialEq)]
enum Reopen {
    Yes,
    No,
}

/// The view itself if it fits, and otherwise numbered parts that each fit and together hold all of it.
///
/// A form goes whole on the last part. What can neither fit nor be cut, such as a huge button,
/// gets a part of its own.
pub fn split(view: &View, fits: &dyn Fn(&View) -> bool) -> Vec<View> {
    if fits(view) {
        return vec![view.clone()];
    }
    let cutter = Cutter { layout: Layout::new(view), fits };
    let (mut parts, mut from, mut guess) = (Vec::new(), 0, FIRST_GUESS);
    while from < cutter.layout.len() {
        let (to, reopen) = cutter.part_from(from, guess);
        parts.push(cutter.layout.view(from..to, reopen));
        (from, guess) = (to, to - from);
    }
    match parts.len() {
        0 => vec![view.clone()],
        1 => parts,
        count => parts.into_iter().zip(1..).map(|(part, number)| numbered(part, number, count)).collect(),
    }
}

fn numbered(mut part: View, number: usize, count: usize) -> View {
    match &mut part.title {
        Some(title) => *title = text::part_title(&title, number, count),
        None => part.blocks.insert(0, Block::Note(text::part_note(number, count))),
    }
    part
}

struct Cutter<'a> {
    layout: Layout<'a>,
    fits: &'a dyn Fn(&View) -> bool,
}

impl Cutter<'_> {
    fn part_from(&self, from: usize, guess: usize) -> (usize, Reopen) {
        let fitting = [Reopen::Yes, Reopen::No].into_iter().find_map(|reopen| {
            let most = self.reach(from, guess, reopen)?;
            let seam = self.best_seam(from, most).filter(|&seam| seam == most || self.fits(from..seam, reopen));
            Some((seam.unwrap_or(most), reopen))
        });
        fitting.unwrap_or_else(|| (self.layout.end_of_piece(from), Reopen::Yes))
    }

    fn fits(&self, range: Range<usize>, reopen: Reopen) -> bool {
        // The number of parts is not known yet, but it has no more digits than this.
        let most = self.layout.len();
        (self.fits)(&numbered(self.layout.view(range, reopen), most, most))
    }

    /// About the furthest end for a part that fits. The cost depends on the part, not on what follows it.
    fn reach(&self, from: usize, guess: usize, reopen: Reopen) -> Option<usize> {
        let end = self.layout.len();
        let (mut fitting, mut too_far) = (from, None);
        let (mut probe, mut stride) = (from + guess, guess / PRECISION + 1);
        loop {
            let to = (probe.min(end)..end).find(|&at| self.layout.has_seam(at, Seam::Character)).unwrap_or(end);
            if self.fits(from..to, reopen) {
                fitting = to;
            } else {
                too_far = Some(probe.min(end));
            }
            probe = match too_far {
                _ if fitting == end => break,
                Some(too_far) if too_far <= fitting + (fitting - from) / PRECISION + 1 => break,
                Some(too_far) => fitting.midpoint(too_far),
                None => fitting + stride,
            };
            stride *= 2;
        }
        (fitting > from).then_some(fitting)
    }

    fn best_seam(&self, from: usize, most: usize) -> Option<usize> {
        let length = most - from;
        // How much each kind of seam is worth giving back. A line is cut only if no part can hold it.
        let worth = [
            (Seam::Block, length / 2),
            (Seam::Item, length / 2),
            (Seam::Line, length - 1),
            (Seam::Word, length / 4),
            (Seam::Grapheme, LONGEST_GRAPHEME.min(length - 1)),
        ];
        worth.into_iter().find_map(|(seam, back)| (most - back..=most).rev().find(|&at| self.layout.has_seam(at, seam)))
    }
}

/// Whether `text` has such a seam at the offset `at`.
fn text_has_seam(text: &str, at: usize, seam: Seam) -> bool {
    let Some((before, after)) = text.split_at_checked(at) else { return false };
    match seam {
        Seam::Character => true,
        Seam::Grapheme => GraphemeCursor::new(at, text.len(), true).is_boundary(text, 0).unwrap_or(true),
        Seam::Word => before.ends_with([' ', '\t', '。', '，', '；', '！', '？']),
        Seam::Line => before.ends_with('\n'),
        Seam::Item => before.ends_with("\n\n") && !after.starts_with('\n'),
        Seam::Block => false,
    }
}
