//! The supervisor's socket.

use std::time::Duration;

use agentbot_keeper::socket::{Listener, Stream};
use interprocess::local_socket::traits::tokio::Listener as _;
use serde::de::IgnoredAny;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::protocol::Order;
use crate::lines::JsonLines;

/// How long a caller may take to say what it wants.
const PATIENCE: Duration = Duration::from_secs(5);

pub type Caller = JsonLines<Stream>;

pub enum Call {
    Order(Order, Caller),
    /// A console has gone, or is waiting for its connection to close before it goes.
    ConsoleLeft(Caller),
}

pub struct Calls {
    listener: Listener,
    arriving: JoinSet<Option<Call>>,
    consoles: JoinSet<Caller>,
}

impl Calls {
    pub fn new(listener: Listener) -> Self {
        Self { listener, arriving: JoinSet::new(), consoles: JoinSet::new() }
    }

    /// Safe to cancel.
    pub async fn next(&mut self) -> Call {
        loop {
            tokio::select! {
                accepted = self.listener.accept() => match accepted {
                    Ok(stream) => drop(self.arriving.spawn(read_order(JsonLines::new(stream)))),
                    // Running out of descriptors passes.
                    Err(_) => sleep(Duration::from_millis(100)).await,
                },
                Some(arrived) = self.arriving.join_next() => if let Ok(Some(call)) = arrived {
                    return call;
                },
                Some(left) = self.consoles.join_next() => if let Ok(caller) = left {
                    return Call::ConsoleLeft(caller);
                },
            }
        }
    }

    pub fn hold(&mut self, mut console: Caller) {
        self.consoles.spawn(async move {
            let _ = console.receive::<IgnoredAny>().await;
            console
        });
    }

    pub fn has_console(&self) -> bool {
        !self.consoles.is_empty()
    }
}

async fn read_order(mut caller: Caller) -> Option<Call> {
    let order = timeout(PATIENCE, caller.receive()).await.ok()?.ok()?;
    Some(Call::Order(order, caller))
}
