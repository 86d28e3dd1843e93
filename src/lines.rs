//! Lines of JSON, which every pipe and socket between our processes carries.

use std::io;
use std::path::Path;

use agentbot_keeper::socket::{self, Stream};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader, Lines};

pub struct JsonLines<S>(Lines<BufReader<S>>);

impl JsonLines<Stream> {
    /// Connects and sends the one request that a connection carries.
    pub async fn open(path: &Path, request: &impl Serialize) -> io::Result<Self> {
        let mut connection = Self::new(socket::connect(path).await?);
        connection.send(request).await?;
        Ok(connection)
    }
}

impl<S: AsyncRead + Unpin> JsonLines<S> {
    pub fn new(stream: S) -> Self {
        Self(BufReader::new(stream).lines())
    }

    /// The end of the stream is an error. Safe to cancel.
    pub async fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        let line = self.0.next_line().await?.ok_or(io::ErrorKind::UnexpectedEof)?;
        Ok(serde_json::from_str(&line)?)
    }

    /// Returns once the other side has closed the stream.
    pub async fn closed(&mut self) {
        while let Ok(Some(_)) = self.0.next_line().await {}
    }
}

impl<S: AsyncRead + AsyncWrite + Unpin> JsonLines<S> {
    pub async fn send(&mut self, value: &impl Serialize) -> io::Result<()> {
        send(self.0.get_mut().get_mut(), value).await
    }
}

pub async fn send(stream: &mut (impl AsyncWrite + Unpin), value: &impl Serialize) -> io::Result<()> {
    stream.write_all(&encode(value)?).await
}

/// Tells the parent process something. One that has gone away needs no telling.
pub fn report(value: &impl Serialize) {
    let _ = encode(value).and_then(|line| io::Write::write_all(&mut io::stdout(), &line));
}

fn encode(value: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    Ok(line)
}
