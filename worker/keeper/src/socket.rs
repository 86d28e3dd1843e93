//! Local sockets, named by a path in a private folder.

use std::io;
use std::path::Path;

use interprocess::local_socket::{self, ConnectOptions, ListenerOptions};

pub use interprocess::local_socket::tokio::{Listener, Stream, prelude};

use crate::os;

/// Listens at `path`, replacing whatever is there: the caller holds a lock that makes the path its own.
pub fn listen(path: &Path) -> io::Result<Listener> {
    options(path)?.create_tokio()
}

pub async fn connect(path: &Path) -> io::Result<Stream> {
    ConnectOptions::new().name(os::socket_name(path)?).connect_tokio().await
}

/// The process at the other end, as it was when it connected.
pub fn peer_pid(stream: &Stream) -> Option<u32> {
    os::peer_pid(stream)
}

pub(crate) fn listen_blocking(path: &Path) -> io::Result<local_socket::Listener> {
    options(path)?.create_sync()
}

fn options(path: &Path) -> io::Result<ListenerOptions<'static>> {
    Ok(ListenerOptions::new().name(os::socket_name(path)?).try_overwrite(true))
}
