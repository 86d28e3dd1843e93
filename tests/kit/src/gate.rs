//! A point at which a fake waits for the test.

use tokio::sync::watch;

use crate::wait_until;

/// Holds whatever reaches it until the test opens it. It stays open.
#[derive(Clone, Debug, Default)]
pub struct Gate(watch::Sender<State>);

#[derive(Debug, Default)]
struct State {
    open: bool,
    reached: bool,
}

impl Gate {
    pub fn new() -> Gate {
        Gate::default()
    }

    pub fn open(&self) {
        self.0.send_modify(|state| state.open = true);
    }

    /// Waits until something has come to the gate.
    #[track_caller]
    pub fn wait_reached(&self) {
        wait_until("something to reach the gate", || self.0.borrow().reached);
    }

    pub(crate) async fn pass(&self) {
        self.0.send_modify(|state| state.reached = true);
        self.0.subscribe().wait_for(|state| state.open).await.unwrap();
    }
}
