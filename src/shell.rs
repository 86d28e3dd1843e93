//! Following a shell command's output, for `task shell` and the console.

use std::io::{self, Write};
use std::time::Duration;

use agentbot_model::command::ShellAction;
use agentbot_model::control::{Body, Data, ShellCursor, ShellEnding, ShellOutput, output_gap};
use agentbot_model::{Command, Failure, ShellId};

use crate::client::{Client, PATIENCE, not_understood};

/// Waits for what follows the cursor, however long the command is silent.
pub async fn read(client: &Client, cursor: ShellCursor) -> Result<ShellOutput, Failure> {
    match client.call(Body::ShellOutput(cursor), Duration::MAX).await?.data {
        Data::ShellOutput(output) => Ok(output),
        _ => Err(not_understood()),
    }
}

/// The text, after a line for what was skipped.
pub fn text(output: &ShellOutput) -> String {
    if output.skipped > 0 { output_gap(output.skipped) + &output.text } else { output.text.clone() }
}

pub async fn cancel(client: &Client, shell: ShellId) -> Result<(), Failure> {
    let cancel = Command::OnShell { shell: Some(shell), action: ShellAction::Cancel };
    client.call(Body::Run(cancel.into()), PATIENCE).await?;
    Ok(())
}

/// Hands on the text after the cursor until the command ends. An `interrupt` cancels it, and so does a failure of
/// `take`.
pub async fn follow(
    client: &Client,
    mut cursor: ShellCursor,
    interrupt: impl AsyncFn() -> io::Result<()>,
    mut take: impl FnMut(&str) -> io::Result<()>,
) -> Result<ShellEnding, Failure> {
    let (mut first_interrupt, mut cancelled) = (std::pin::pin!(interrupt()), false);
    loop {
        let unwanted = tokio::select! {
            output = read(client, cursor.clone()) => {
                let output = output?;
                let taken = take(&text(&output));
                if let Some(ending) = output.ending {
                    return Ok(ending);
                }
                cursor = output.next;
                taken.is_err()
            }
            _ = &mut first_interrupt, if !cancelled => true,
            // A second one gives up waiting.
            _ = interrupt(), if cancelled => return Ok(ShellEnding::Cancelled),
        };
        if unwanted && !std::mem::replace(&mut cancelled, true) {
            // It may just have ended, which the next read shows.
            let _ = cancel(client, cursor.shell).await;
        }
    }
}

/// The text holds no control characters but tabs and line feeds.
pub fn print(text: &str) -> io::Result<()> {
    let mut stdout = io::stdout();
    stdout.write_all(text.as_bytes())?;
    stdout.flush()
}

/// How it ended, in words.
pub fn describe(ending: &ShellEnding) -> String {
    ending.cause().map_or_else(|| ending.title(), |cause| format!("{}: {cause}", ending.title()))
}
