//! The worker's side: starting a keeper, attaching to it and ending it.

mod connection;
mod lines;
mod reader;
pub(crate) mod start;

use std::io;
use std::path::Path;
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::time::{Instant, sleep, timeout};

use self::connection::Connection;
pub use self::connection::Writer;
pub use self::lines::{LINE_LIMIT, Line};
pub use self::reader::{Output, Reader};
pub use self::start::{Spec, spawn};
use crate::folder::{Folder, Stage};
use crate::protocol::{Frame, Greeting, Kind};
use crate::socket::{self, Stream};
use crate::tree::Tree;

/// A keeper that takes longer to start or answer is stuck.
const ANSWER_LIMIT: Duration = Duration::from_secs(30);
/// A keeper that takes longer to end its tree is swept up with it.
const END_LIMIT: Duration = Duration::from_secs(6);

#[allow(clippy::large_enum_variant, reason = "it is taken apart at once")]
pub enum Attached {
    /// No child has run in this folder and none is on its way, so it is safe to spawn.
    NeverStarted,
    /// A keeper that is gone is kept too: its reader gives what it left, and its writer does nothing.
    Kept { hello: Hello, reader: Reader, writer: Writer },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hello {
    /// `None` if the keeper is gone.
    pub keeper_pid: Option<u32>,
    pub child_pid: Option<u32>,
    /// The highest number among the writes that the keeper has taken; 0 if none, or if it was killed.
    pub written: u64,
}

/// Becomes the keeper's only client. Output resumes at `offset`, and all before it counts as confirmed.
pub async fn attach(folder: &Path, offset: u64) -> io::Result<Attached> {
    let folder = Folder::at(folder);
    poll(ANSWER_LIMIT, || try_attach(&folder, offset)).await
}

async fn try_attach(folder: &Folder, offset: u64) -> io::Result<Option<Attached>> {
    match folder.stage()? {
        Stage::NeverStarted => Ok(Some(Attached::NeverStarted)),
        Stage::Starting => Ok(None),
        Stage::Alive => attach_to_living(folder, offset).await,
        Stage::Gone => {
            let remains = folder.remains()?.map_or_else(|| folder.unknown_remains(), Ok)?;
            let hello = Hello { keeper_pid: None, child_pid: None, written: remains.written };
            Ok(Some(Attached::Kept { hello, reader: Reader::of_remains(remains, offset), writer: Writer::idle() }))
        }
    }
}

async fn attach_to_living(folder: &Folder, offset: u64) -> io::Result<Option<Attached>> {
    let greeted = async {
        let mut connection = Connection::new(call(folder, Frame::bare(Kind::ATTACH, offset)).await?);
        io::Result::Ok((connection.receive().await?, connection))
    };
    // A keeper that does not answer is on its way out, which a later look at its folder shows.
    let Ok((frame, connection)) = greeted.await else { return Ok(None) };
    let greeting: Greeting = frame.body(Kind::HELLO)?;
    Ok(Some(Attached::Kept {
        hello: Hello {
            keeper_pid: Some(greeting.keeper_pid),
            child_pid: greeting.child_pid,
            written: greeting.written,
        },
        writer: connection.writer(),
        reader: Reader::of_connection(connection, folder.clone(), &greeting),
    }))
}

/// The keeper's pid, which is on disk before its child starts.
pub fn pid(folder: &Path) -> io::Result<Option<u32>> {
    Ok(Folder::at(folder).record()?.map(|record| record.root.keeper.pid))
}

/// Ends the child's tree and the keeper, and returns when they are gone. An attached reader gets the exit as usual.
pub async fn end(folder: &Path) -> io::Result<()> {
    let folder = Folder::at(folder);
    let asked = poll(END_LIMIT, || ask_to_end(&folder)).await;
    let Some(record) = folder.record()? else { return asked };
    let mut tree = Tree::new(record.root, folder.child()?);
    tokio::task::spawn_blocking(move || tree.end()).await?
}

async fn ask_to_end(folder: &Folder) -> io::Result<Option<()>> {
    match folder.stage()? {
        Stage::NeverStarted | Stage::Gone => return Ok(Some(())),
        Stage::Starting => {}
        Stage::Alive => drop(call(folder, Frame::bare(Kind::KILL, 0)).await),
    }
    Ok(None)
}

/// As [`end`], and then deletes the folder and the socket.
pub async fn remove(folder: &Path) -> io::Result<()> {
    end(folder).await?;
    Folder::at(folder).delete()
}

async fn call(folder: &Folder, first: Frame) -> io::Result<Stream> {
    let record = folder.record()?.ok_or(io::ErrorKind::NotFound)?;
    let mut stream = socket::connect(Path::new(&record.socket)).await?;
    stream.write_all(&first.encode()?).await?;
    Ok(stream)
}

/// Repeats `attempt`, ever less eagerly, until it gives something.
async fn poll<T, F>(limit: Duration, attempt: impl Fn() -> F) -> io::Result<T>
where
    F: Future<Output = io::Result<Option<T>>>,
{
    let began = Instant::now();
    let attempts = async {
        loop {
            match attempt().await? {
                Some(found) => return Ok(found),
                None => sleep((began.elapsed() / 4).min(Duration::from_millis(100))).await,
            }
        }
    };
    timeout(limit, attempts).await.map_err(|_| io::Error::new(io::ErrorKind::TimedOut, "the keeper does not answer"))?
}
