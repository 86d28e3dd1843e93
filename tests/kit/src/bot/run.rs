//! One run of a command.

use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::mpsc::channel;
use std::time::Duration;

use serde_json::Value;

use crate::wait::DEADLINE;

/// What a command left when it ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Run {
    /// -1 when a signal ended it.
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    /// Runs any command on this input, and panics if it takes a minute.
    #[track_caller]
    pub fn of(command: &mut Command, stdin: impl AsRef<[u8]>) -> Run {
        let run = Run::within(DEADLINE, command, stdin.as_ref().into());
        run.unwrap_or_else(|| panic!("{:?} did not end, or left its output open", command.get_args()))
    }

    pub(super) fn within(limit: Duration, command: &mut Command, stdin: Vec<u8>) -> Option<Run> {
        let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child = child.unwrap();
        let mut input = child.stdin.take().unwrap();
        std::thread::spawn(move || input.write_all(&stdin));
        let (sender, ended) = channel();
        std::thread::spawn(move || sender.send(child.wait_with_output().unwrap()));
        let output = ended.recv_timeout(limit).ok()?;
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Some(Run {
            code: output.status.code().unwrap_or(-1),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        })
    }

    /// Asserts that it exited with 0.
    #[track_caller]
    pub fn ok(self) -> Run {
        assert_eq!(self.code, 0, "{self:#?}");
        self
    }

    /// Its stdout as JSON, whatever the exit code.
    #[track_caller]
    pub fn json(&self) -> Value {
        match serde_json::from_str(&self.stdout) {
            Ok(value) => value,
            Err(error) => panic!("{error}: {self:#?}"),
        }
    }
}
