//! Aligned columns.

use comrak::nodes::TableAlignment;

use super::{Line, Page, style};

const GAP: usize = 2;

impl Page {
    /// The first row is the header.
    pub(super) fn table(&mut self, rows: &[Vec<Line>], alignments: &[TableAlignment]) -> &mut Self {
        let widths = fit(rows, self.width);
        for (index, row) in rows.iter().enumerate() {
            self.row(row, &widths, alignments);
            if index == 0 {
                let rule: Vec<_> = widths.iter().map(|&width| Line::new(&"─".repeat(width), style::DIM)).collect();
                self.row(&rule, &widths, alignments);
            }
        }
        self
    }

    fn row(&mut self, row: &[Line], widths: &[usize], alignments: &[TableAlignment]) {
        let mut cells: Vec<_> = row.iter().zip(widths).map(|(cell, &width)| cell.wrap(width).into_iter()).collect();
        for _ in 0..cells.iter().map(ExactSizeIterator::len).max().unwrap_or(0) {
            let mut line = Line::default();
            for (column, (cell, width)) in cells.iter_mut().zip(widths).enumerate() {
                let part = cell.next().unwrap_or_default();
                let room = width.saturating_sub(part.width());
                let before = match alignments.get(column) {
                    Some(TableAlignment::Right) => room,
                    Some(TableAlignment::Center) => room / 2,
                    _ => 0,
                };
                line = line.join(Line::spaces(before)).join(part).join(Line::spaces(room - before + GAP));
            }
            self.lines.push(line);
        }
    }
}

/// Narrows the widest columns until the table fits, but none below its longest word.
fn fit(rows: &[Vec<Line>], room: usize) -> Vec<usize> {
    let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
    let widths_within = |limit: usize| -> Vec<usize> {
        let cells = |column| rows.iter().filter_map(move |row: &Vec<Line>| row.get(column));
        let widest = |column| cells(column).flat_map(|cell: &Line| cell.wrap(limit)).map(|line| line.width()).max();
        (0..columns).map(|column| widest(column).unwrap_or(0)).collect()
    };
    let (natural, least) = (widths_within(room), widths_within(0));
    let capped = |cap: usize| natural.iter().zip(&least).map(move |(&natural, &least)| natural.min(cap).max(least));
    let room = room.saturating_sub(GAP * columns.saturating_sub(1));
    let widest = natural.iter().copied().max().unwrap_or(0);
    // A table that cannot fit is no easier to read for being squeezed.
    let cap = (0..=widest).rev().find(|&cap| capped(cap).sum::<usize>() <= room).unwrap_or(widest);
    capped(cap).collect()
}
