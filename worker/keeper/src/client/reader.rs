//! The child's output and exit: from the socket while the keeper lives, and then from its folder.

use std::{future, io};

use super::connection::Connection;
use super::lines::{Line, Splitter};
use crate::folder::{Folder, Remains};
use crate::protocol::{Exit, Frame, Greeting, Kind};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Output {
    /// All that is ready: at most about 1 MiB, or one longer line. `offset` follows it, and is to be stored and
    /// confirmed even if `lines` is empty, as it is while a long line is skipped.
    Lines { lines: Vec<Line>, offset: u64 },
    /// Writes up to this number are the keeper's, and the worker may forget them.
    Written(u64),
    /// Follows the last output, and is repeated from then on.
    Exit(Exit),
}

pub struct Reader {
    source: Source,
    splitter: Splitter,
    written: u64,
    reported_written: u64,
}

enum Source {
    Keeper(Connection, Folder),
    Remains(Remains),
}

impl Reader {
    pub(super) fn of_connection(connection: Connection, folder: Folder, greeting: &Greeting) -> Reader {
        Reader::new(Source::Keeper(connection, folder), Splitter::starting_at(greeting.start), greeting.written)
    }

    pub(super) fn of_remains(mut remains: Remains, offset: u64) -> Reader {
        remains.output.confirm(offset);
        let (splitter, written) = (Splitter::starting_at(remains.output.start()), remains.written);
        Reader::new(Source::Remains(remains), splitter, written)
    }

    fn new(source: Source, splitter: Splitter, written: u64) -> Reader {
        Reader { source, splitter, written, reported_written: written }
    }

    /// Gives the bytes as they come, newlines included: a question on a terminal ends in none.
    #[must_use]
    pub fn uncut(mut self) -> Reader {
        self.splitter.cuts = false;
        self
    }

    /// An error means: attach again. Loses nothing if it is cancelled.
    pub async fn next(&mut self) -> io::Result<Output> {
        loop {
            let exit = self.gather().await?;
            if self.written > self.reported_written {
                self.reported_written = self.written;
                return Ok(Output::Written(self.written));
            }
            if self.splitter.has_batch() {
                let (lines, offset) = self.splitter.take_batch();
                return Ok(Output::Lines { lines, offset });
            }
            if let Some(exit) = exit {
                return Ok(Output::Exit(exit));
            }
        }
    }

    /// Takes in what is ready, waiting only while there is nothing to report. Gives the exit if that was all.
    async fn gather(&mut self) -> io::Result<Option<Exit>> {
        while !self.splitter.is_full() {
            let has_news = self.splitter.has_batch() || self.written > self.reported_written;
            match &mut self.source {
                Source::Keeper(connection, folder) => {
                    let received = tokio::select! {
                        biased;
                        received = connection.receive() => received,
                        () = future::ready(()), if has_news => break,
                    };
                    match received {
                        Ok(frame) => self.absorb(&frame)?,
                        // The connection stays broken, so this can wait until the news is out.
                        Err(_) if has_news => break,
                        Err(error) => {
                            // Remains that begin later have been read on by a newer client.
                            let follows = |remains: &Remains| remains.output.start().offset <= self.splitter.received();
                            let remains = folder.remains()?.filter(follows).ok_or(error)?;
                            self.written = self.written.max(remains.written);
                            self.source = Source::Remains(remains);
                        }
                    }
                }
                Source::Remains(remains) => match remains.output.chunk_at(self.splitter.received()) {
                    [] => {
                        self.splitter.finish();
                        return Ok(Some(remains.exit.clone()));
                    }
                    bytes => self.splitter.push(bytes),
                },
            }
        }
        Ok(None)
    }

    fn absorb(&mut self, frame: &Frame) -> io::Result<()> {
        match frame.kind {
            Kind::OUTPUT if frame.number != self.splitter.received() => {
                return Err(io::Error::new(io::ErrorKind::InvalidData, "output was confirmed before it was read"));
            }
            Kind::OUTPUT => self.splitter.push(&frame.bytes),
            Kind::WRITTEN => self.written = frame.number,
            _ => {}
        }
        Ok(())
    }
}
