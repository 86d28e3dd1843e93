//! A command's saved output: for a terminal, as a file, and in brief.

use agentbot_model::Failure;
use agentbot_model::control::{Data, Reply, ShellCursor, ShellOutput, output_gap};
use agentbot_model::text::{command as common, shell as say};
use agentbot_store::{Caller, Shell};

use crate::db::Tx;
use crate::error::Result;
use crate::worker::Worker;

/// The most bytes in one reply.
const PAGE: usize = 256 << 10;

/// Waits until there is something after the cursor.
pub async fn wait_for_output(worker: &Worker, caller: Caller, cursor: ShellCursor) -> Result<Reply> {
    let output = worker.db.wait_for(move |tx| output_after(tx, &caller, &cursor)).await?;
    Ok(Reply { data: Data::ShellOutput(output), ..Reply::default() })
}

fn output_after(tx: &Tx, caller: &Caller, cursor: &ShellCursor) -> Result<Option<ShellOutput>> {
    let shell: Shell = tx.store.find(cursor.shell)?.ok_or_else(|| Failure::user(say::forgotten(cursor.shell)))?;
    if *caller != Caller::Owner && *caller != shell.caller {
        return Err(Failure::user(common::not_for_agents()).into());
    }
    let (start, text) = tx.store.shell_text(shell.id, cursor.after, PAGE)?;
    let unfinished = shell.screen.unfinished(&tx.setting.config.secrets);
    let next = ShellCursor { shell: shell.id, after: start + text.len() as u64, unfinished };
    let ending = shell.ending.filter(|_| next.after >= shell.length);
    let skipped = start.saturating_sub(cursor.after);
    Ok((next != *cursor || ending.is_some()).then_some(ShellOutput { skipped, text, next, ending }))
}

/// All that is kept.
pub fn whole_output(tx: &Tx, shell: &Shell) -> Result<String> {
    let (_, mut text) = tx.store.shell_text(shell.id, 0, usize::MAX)?;
    let (start, tail) = tx.store.shell_text(shell.id, text.len() as u64, usize::MAX)?;
    if !tail.is_empty() {
        text += &output_gap(start - text.len() as u64);
    }
    Ok(text + &tail + &shell.screen.unfinished(&tx.setting.config.secrets))
}

/// The beginning and the end of an output, which may overlap.
#[derive(Default, PartialEq)]
pub struct Ends {
    head: String,
    tail: String,
    length: u64,
}

impl Ends {
    /// Enough for an excerpt of this many bytes.
    pub fn read(tx: &Tx, shell: &Shell, bytes: usize) -> Result<Self> {
        let unfinished = shell.screen.unfinished(&tx.setting.config.secrets);
        let (_, head) = tx.store.shell_text(shell.id, 0, bytes)?;
        let (_, tail) = tx.store.shell_text(shell.id, shell.length.saturating_sub(bytes as u64), bytes)?;
        let head = if head.len() as u64 == shell.length { head + &unfinished } else { head };
        Ok(Self { head, tail: tail + &unfinished, length: shell.length + unfinished.len() as u64 })
    }

    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    pub fn last_line(&self) -> &str {
        self.tail.lines().next_back().unwrap_or_default()
    }

    /// A quarter from the beginning and the rest from the end, in whole lines unless one is too long.
    pub fn excerpt(&self, bytes: usize, lines: usize) -> String {
        let head = &self.head[..self.head.floor_char_boundary(bytes / 4)];
        let head = head.match_indices('\n').take(lines / 4).last().map_or(head, |(at, _)| &head[..=at]);

        let tail = &self.tail[self.tail.ceil_char_boundary(self.tail.len().saturating_sub(bytes - bytes / 4))..];
        let starts = tail.strip_suffix('\n').unwrap_or(tail).rmatch_indices('\n');
        let whole_lines = starts.take(lines - lines / 4).last().map_or(tail, |(at, _)| &tail[at + 1..]);

        let is_short = self.tail.len() as u64 == self.length && self.tail.len() <= bytes;
        match self.length.saturating_sub((head.len() + whole_lines.len()) as u64) {
            _ if is_short && self.tail.lines().count() <= lines => self.tail.clone(),
            left_out => [head.strip_suffix('\n').unwrap_or(head), &output_gap(left_out), whole_lines].concat(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn excerpt(text: &str) -> String {
        Ends { head: text.into(), tail: text.into(), length: text.len() as u64 }.excerpt(40, 4)
    }

    #[test]
    fn an_excerpt_keeps_the_beginning_and_the_end() {
        assert_eq!(excerpt("1\n2\n3\n4\n"), "1\n2\n3\n4\n");
        assert_eq!(excerpt("1\n2\n3\n4\n5\n6\n"), "1\n… 4 B left out …\n4\n5\n6\n");
        assert_eq!(excerpt(&"汉".repeat(20)), format!("汉汉汉\n… 21 B left out …\n{}", "汉".repeat(10)));
    }
}
