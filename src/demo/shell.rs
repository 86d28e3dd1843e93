//! The demo agent's command tool.

use std::io;
use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use agentbot_model::abridge;
use tokio::io::AsyncReadExt;
use tokio::process::Child;
use tokio::time::{interval, timeout};

use super::os;

const OUTPUT_KEPT: usize = 8 * 1024;
const SHOW_EVERY: Duration = Duration::from_millis(300);
/// How long output is read after the shell has gone: a job that it left behind may keep the pipe open.
const LINGER: Duration = Duration::from_millis(100);

/// Ends the command and all that it started, unless it has finished.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(pid) = self.0.id() {
            os::kill_tree(pid);
        }
    }
}

/// Dropping the future ends the command. `show` is given the output so far, now and then.
pub async fn run(command: &str, folder: &Path, show: impl Fn(&str)) -> io::Result<(ExitStatus, String)> {
    let mut shell = os::shell(command);
    let mut running =
        Running(shell.current_dir(folder).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?);
    let mut pipe = running.0.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
    let (mut output, mut chunk) = (Vec::new(), vec![0; OUTPUT_KEPT]);
    let (mut is_open, mut is_shown) = (true, true);
    let mut ticks = interval(SHOW_EVERY);
    let status = loop {
        tokio::select! {
            status = running.0.wait() => break status?,
            length = pipe.read(&mut chunk), if is_open => {
                let length = length?;
                keep(&mut output, &chunk[..length]);
                (is_open, is_shown) = (length > 0, false);
            }
            _ = ticks.tick(), if !is_shown => {
                show(&as_text(&output));
                ticks.reset();
                is_shown = true;
            }
        }
    };
    let rest = async {
        while let Ok(length @ 1..) = pipe.read(&mut chunk).await {
            keep(&mut output, &chunk[..length]);
        }
    };
    let _ = timeout(LINGER, rest).await;
    Ok((status, as_text(&output)))
}

/// Keeps more of the beginning and the end than [`as_text`] shows.
fn keep(output: &mut Vec<u8>, more: &[u8]) {
    output.extend_from_slice(more);
    if output.len() > 2 * OUTPUT_KEPT {
        output.drain(OUTPUT_KEPT..output.len() - OUTPUT_KEPT);
    }
}

fn as_text(output: &[u8]) -> String {
    abridge(&String::from_utf8_lossy(output), OUTPUT_KEPT)
}
