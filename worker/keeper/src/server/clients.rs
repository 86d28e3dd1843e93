//! The keeper's side of the socket. Each connection has a thread that listens and a thread that talks.

use std::io::{self, BufReader, Write};
use std::sync::Arc;
use std::time::Duration;
use std::{process, thread};

use interprocess::local_socket::traits::Listener as _;
use interprocess::local_socket::{Listener, Stream};

use super::state::{Client, Shared, State};
use crate::os;
use crate::protocol::{Frame, Greeting, Kind};

/// After running out of descriptors or threads.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

pub fn accept(listener: Listener, shared: &Arc<Shared>) -> io::Result<()> {
    let shared = shared.clone();
    let acceptor = move || {
        loop {
            if listener.accept().and_then(|stream| admit(stream, shared.clone())).is_err() {
                thread::sleep(ACCEPT_PAUSE);
            }
        }
    };
    thread::Builder::new().spawn(acceptor).map(drop)
}

fn admit(stream: Stream, shared: Arc<Shared>) -> io::Result<()> {
    // Ranked on arrival: a dead worker's connection must not displace its successor's by being read later.
    let rank = shared.update(|state| {
        state.connections += 1;
        state.connections
    });
    let client = Client { rank, stream: Arc::new(stream) };
    let listener = move || {
        // Whatever went wrong, the client's remedy is to attach again.
        let _ = listen(&client, &shared);
        shared.update(|state| state.client.take_if(|served| served.rank == rank));
        os::hang_up(&client.stream);
    };
    thread::Builder::new().spawn(listener).map(drop)
}

fn listen(client: &Client, shared: &Arc<Shared>) -> io::Result<()> {
    let mut stream = BufReader::new(&*client.stream);
    let first = Frame::read(&mut stream)?;
    if first.kind == Kind::KILL {
        shared.end();
    }
    if first.kind != Kind::ATTACH {
        return Ok(());
    }
    let Some(greeting) = shared.update(|state| take_over(state, client, first.number)) else { return Ok(()) };
    thread::Builder::new().spawn({
        let (client, shared) = (client.clone(), shared.clone());
        move || talk(&client, &shared, &greeting)
    })?;
    loop {
        let frame = Frame::read(&mut stream)?;
        shared.update(|state| match frame.kind {
            _ if !state.serves(client) => {}
            Kind::WRITE => state.write(frame.number, frame.bytes),
            Kind::CONFIRM => state.output.confirm(frame.number),
            Kind::KILL => shared.end(),
            _ => {}
        });
    }
}

fn take_over(state: &mut State, client: &Client, offset: u64) -> Option<Greeting> {
    if state.client.as_ref().is_some_and(|served| served.rank > client.rank) {
        return None;
    }
    if let Some(displaced) = state.client.replace(client.clone()) {
        os::hang_up(&displaced.stream);
    }
    // The last worker may have stored this much and died before saying so.
    state.output.confirm(offset);
    let start = state.output.start();
    Some(Greeting { keeper_pid: process::id(), child_pid: state.child_pid, written: state.written, start })
}

fn talk(client: &Client, shared: &Shared, greeting: &Greeting) -> io::Result<()> {
    let send = |frame: Frame| (&*client.stream).write_all(&frame.encode()?);
    let (mut sent, mut written) = (greeting.start.offset, greeting.written);
    send(Frame::versioned(Kind::HELLO, greeting)?)?;
    loop {
        let state = shared.wait(|state| !state.serves(client) || state.written > written || state.output.end() > sent);
        if !state.serves(client) {
            return Ok(());
        }
        let frame = if state.written > written {
            written = state.written;
            Frame::bare(Kind::WRITTEN, written)
        } else {
            let offset = sent.max(state.output.start().offset);
            let bytes = state.output.chunk_at(offset).to_vec();
            sent = offset + bytes.len() as u64;
            Frame { kind: Kind::OUTPUT, number: offset, bytes }
        };
        drop(state);
        send(frame)?;
    }
}
