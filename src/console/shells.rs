//! The shell commands that the interactive console has started and still follows.

use std::collections::BTreeMap;

use agentbot_model::control::{ShellCursor, ShellEnding, ShellOutput};
use agentbot_model::text::shell as text;
use agentbot_model::{Failure, ShellId};
use tokio::task::JoinSet;

use crate::client::Client;
use crate::render::{Page, style};
use crate::shell;

/// The most lines printed of one read, so that a flood leaves the keyboard usable.
const MOST_LINES: usize = 2000;

pub struct Shells {
    client: Client,
    reads: JoinSet<(ShellId, Result<ShellOutput, Failure>)>,
    /// Each one's last line, which may be a question.
    unfinished: BTreeMap<ShellId, String>,
}

impl Shells {
    pub fn new(client: Client) -> Self {
        Self { client, reads: JoinSet::new(), unfinished: BTreeMap::new() }
    }

    pub fn follow(&mut self, cursor: ShellCursor) {
        let client = self.client.clone();
        self.unfinished.insert(cursor.shell, cursor.unfinished.clone());
        self.reads.spawn(async move { (cursor.shell, shell::read(&client, cursor).await) });
    }

    /// Draws the next output on the page. `None` if no command runs. Safe to cancel.
    pub async fn next(&mut self, mut page: Page) -> Option<Page> {
        let (id, read) = self.reads.join_next().await?.ok()?;
        self.unfinished.remove(&id);
        let output = match read {
            Ok(output) => output,
            Err(failure) => {
                page.failure(&failure);
                return Some(page);
            }
        };
        let text = shell::text(&output);
        let cut = text.rmatch_indices('\n').nth(MOST_LINES).map_or(0, |(at, _)| at + 1);
        if cut > 0 {
            page.text(agentbot_model::control::output_gap(cut as u64).trim(), style::DIM);
        }
        if !text.is_empty() {
            page.text(text[cut..].strip_suffix('\n').unwrap_or(&text[cut..]), style::PLAIN);
        }
        match output.ending {
            Some(ShellEnding::Code(0)) => _ = page.blank(),
            Some(ending) => _ = page.text(&shell::describe(&ending), style::WARNING).blank(),
            None => self.follow(output.next),
        }
        Some(page)
    }

    pub fn draw(&self, page: &mut Page) {
        for (id, line) in &self.unfinished {
            if !line.is_empty() {
                page.text(&agentbot_model::headline(line, 200), style::PLAIN);
            }
            page.text(&text::console_hint(id), style::DIM);
        }
    }

    /// Cancels the latest, if there is one.
    pub async fn cancel(&self) -> Option<Result<(), Failure>> {
        Some(shell::cancel(&self.client, *self.unfinished.keys().next_back()?).await)
    }
}
