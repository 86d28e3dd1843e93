//! Tables and fields as a run of positions: each cell's bytes, and one more for its end.

use std::iter;
use std::ops::Range;

use agentbot_model::Block;

use super::{Reopen, Seam, text_has_seam};

/// A header of more bytes would leave little room for rows, so it is given only once.
pub const LONGEST_HEADER: usize = 4096;

pub struct Grid<'a> {
    cells: Vec<Cell<'a>>,
    /// The cells of row 0, which is empty for fields.
    header: &'a [String],
}

struct Cell<'a> {
    start: usize,
    row: usize,
    column: usize,
    text: &'a str,
}

impl Cell<'_> {
    fn end(&self) -> usize {
        self.start + self.text.len() + 1
    }
}

impl<'a> Grid<'a> {
    pub fn of_fields(fields: &'a [(String, String)]) -> Self {
        let mut grid = Self { cells: Vec::new(), header: &[] };
        fields.iter().zip(1..).for_each(|((label, value), row)| grid.push(row, [label, value]));
        grid
    }

    pub fn of_table(header: &'a [String], rows: &'a [Vec<String>]) -> Self {
        let mut grid = Self { cells: Vec::new(), header };
        let all = iter::once(header).chain(rows.iter().map(Vec::as_slice));
        all.enumerate().for_each(|(row, cells)| grid.push(row, cells));
        grid
    }

    fn push(&mut self, row: usize, cells: impl IntoIterator<Item = &'a String>) {
        for (column, text) in cells.into_iter().enumerate() {
            self.cells.push(Cell { start: self.len(), row, column, text });
        }
    }

    pub fn len(&self) -> usize {
        self.cells.last().map_or(0, Cell::end)
    }

    fn cells_from(&self, at: usize) -> &[Cell<'a>] {
        &self.cells[self.cells.partition_point(|cell| cell.end() <= at)..]
    }

    pub fn has_seam(&self, at: usize, seam: Seam) -> bool {
        match self.cells_from(at).first() {
            Some(cell) if at > cell.start => {
                // Only the end of a row counts as the end of a line, so that a row that can be whole is.
                seam < Seam::Line && text_has_seam(cell.text, at - cell.start, seam)
            }
            Some(Cell { column: 0, row, .. }) if *row > 1 => seam <= Seam::Item,
            _ => seam <= Seam::Word,
        }
    }

    pub fn fields(&self, range: Range<usize>) -> Block {
        let pairs = self.rows(range).into_iter().map(|(_, cells)| {
            let mut cells = cells.into_iter();
            (cells.next().unwrap_or_default(), cells.next().unwrap_or_default())
        });
        Block::Fields(pairs.collect())
    }

    pub fn table(&self, range: Range<usize>, reopen: Reopen) -> Block {
        let mut rows = self.rows(range).into_iter().peekable();
        let repeat = reopen == Reopen::Yes && self.header.iter().map(String::len).sum::<usize>() <= LONGEST_HEADER;
        let header = match rows.next_if(|(row, _)| *row == 0) {
            Some((_, header)) => header,
            None if repeat => self.header.to_vec(),
            None => Vec::new(),
        };
        Block::Table { header, rows: rows.map(|(_, cells)| cells).collect() }
    }

    /// The rows in a stretch, with their numbers. Cells before its start are empty.
    fn rows(&self, range: Range<usize>) -> Vec<(usize, Vec<String>)> {
        let cells = self.cells_from(range.start);
        let cells = &cells[..cells.partition_point(|cell| cell.start < range.end)];
        let text = |cell: &Cell| {
            cell.text[range.start.saturating_sub(cell.start)..cell.text.len().min(range.end - cell.start)].to_owned()
        };
        let rows = cells.chunk_by(|a, b| a.row == b.row).map(|row| {
            (row[0].row, iter::repeat_n(String::new(), row[0].column).chain(row.iter().map(text)).collect())
        });
        rows.collect()
    }
}
