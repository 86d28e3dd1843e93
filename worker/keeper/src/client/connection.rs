//! Frames to and from a living keeper.

use std::io;
use std::sync::Arc;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::mpsc::{self, UnboundedSender};

use crate::protocol::{CHUNK, Frame, Kind};
use crate::socket::Stream;

pub struct Connection {
    stream: Arc<Stream>,
    received: Vec<u8>,
}

impl Connection {
    pub fn new(stream: Stream) -> Connection {
        Connection { stream: Arc::new(stream), received: Vec::new() }
    }

    /// Loses nothing if it is cancelled.
    pub async fn receive(&mut self) -> io::Result<Frame> {
        loop {
            if let Some(frame) = Frame::take(&mut self.received) {
                return Ok(frame);
            }
            self.received.reserve(CHUNK);
            if (&*self.stream).read_buf(&mut self.received).await? == 0 {
                return Err(io::Error::new(io::ErrorKind::ConnectionAborted, "the keeper hung up"));
            }
        }
    }

    pub fn writer(&self) -> Writer {
        let (queue, mut frames) = mpsc::unbounded_channel::<Frame>();
        let stream = self.stream.clone();
        // A broken connection is the reader's to report.
        tokio::spawn(async move {
            while let Some(frame) = frames.recv().await {
                (&*stream).write_all(&frame.encode()?).await?;
            }
            io::Result::Ok(())
        });
        Writer(queue)
    }
}

/// Never blocks or fails. What it was given may be lost with the connection, and is to be repeated on the next one.
#[derive(Clone)]
pub struct Writer(UnboundedSender<Frame>);

impl Writer {
    pub(super) fn idle() -> Writer {
        Writer(mpsc::unbounded_channel().0)
    }

    /// Passes `bytes` to the child as they are, unless `number` is no higher than an earlier one. Numbers start
    /// above 0 and may have gaps.
    pub fn write(&self, number: u64, bytes: Vec<u8>) {
        self.send(Frame { kind: Kind::WRITE, number, bytes });
    }

    /// Lets the keeper forget the output before `offset`. Without this the child soon waits.
    pub fn confirm(&self, offset: u64) {
        self.send(Frame::bare(Kind::CONFIRM, offset));
    }

    /// Ends the child's tree. The reader then gives the remaining output and the exit.
    pub fn kill(&self) {
        self.send(Frame::bare(Kind::KILL, 0));
    }

    fn send(&self, frame: Frame) {
        let _ = self.0.send(frame);
    }
}
