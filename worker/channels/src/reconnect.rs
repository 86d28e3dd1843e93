//! Keeps a platform's connection up for ever.

use std::time::Duration;

use agentbot_model::control::LinkState;
use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use tokio::time::{Instant, sleep_until};

use crate::Inbox;
use crate::watchdog::{CHECK, Moment};

/// A connection that lasts less counts as a failed attempt, so that one which keeps dropping is not hammered.
const STEADY: Duration = Duration::from_secs(2);

/// How an attempt to be connected ended.
#[derive(Debug, PartialEq)]
pub enum Ended {
    /// It did not connect, for a cause that may pass.
    Failed(String),
    /// It did not connect, for a cause that somebody must mend.
    Refused(String),
    Dropped {
        after: Duration,
        cause: String,
    },
}

/// Runs `attempt` again and again. It reports being connected itself, and closes its socket before it returns.
pub async fn stay_connected<F: Future<Output = Ended>>(inbox: &dyn Inbox, mut attempt: impl FnMut() -> F) {
    inbox.link_changed(LinkState::Connecting, None);
    let mut pauses = Pauses::new();
    loop {
        let ended = attempt().await;
        let pause = pauses.after(&ended);
        let (state, cause) = match ended {
            Ended::Failed(cause) | Ended::Dropped { cause, .. } => (LinkState::Reconnecting, cause),
            Ended::Refused(cause) => (LinkState::Refused, cause),
        };
        tracing::warn!(cause, ?pause, "not connected; trying again");
        inbox.link_changed(state, Some(cause));
        if sleep_unless_woken(pause).await {
            pauses = Pauses::new();
        }
    }
}

/// Endless pauses that double from about `first`, with jitter, and never pass `longest`.
pub fn backoff(first: Duration, longest: Duration) -> ExponentialBackoff {
    // Jitter adds up to as much again.
    ExponentialBuilder::new()
        .with_min_delay(first)
        .with_max_delay(longest / 2)
        .with_jitter()
        .without_max_times()
        .build()
}

struct Pauses {
    retried: bool,
    failed: ExponentialBackoff,
    refused: ExponentialBackoff,
}

impl Pauses {
    fn new() -> Self {
        Self {
            retried: false,
            failed: backoff(Duration::from_millis(200), Duration::from_secs(30)),
            refused: backoff(Duration::from_secs(15), Duration::from_secs(300)),
        }
    }

    fn after(&mut self, ended: &Ended) -> Duration {
        if matches!(ended, Ended::Dropped { after, .. } if *after >= STEADY) {
            *self = Self::new();
        }
        let pause = match (ended, std::mem::replace(&mut self.retried, true)) {
            (Ended::Refused(_), _) => self.refused.next(),
            (_, true) => self.failed.next(),
            (_, false) => None,
        };
        pause.unwrap_or_default()
    }
}

/// Returns whether a wake from sleep cut the pause short. The network may be another one then.
async fn sleep_unless_woken(pause: Duration) -> bool {
    let end = Instant::now() + pause;
    loop {
        let before = Moment::now();
        if before.steady >= end {
            return false;
        }
        sleep_until(end.min(before.steady + CHECK)).await;
        if Moment::now().woke_since(before) {
            return true;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn dropped(milliseconds: u64) -> Ended {
        Ended::Dropped { after: Duration::from_millis(milliseconds), cause: String::new() }
    }

    #[test]
    fn the_first_retry_is_at_once_and_later_ones_slow_down_to_a_cap() {
        for ended in [Ended::Failed(String::new()), dropped(5)] {
            let mut pauses = Pauses::new();
            let seen: Vec<_> = (0..200).map(|_| pauses.after(&ended).as_millis()).collect();
            assert_eq!(seen[0], 0);
            assert!((200..=400).contains(&seen[1]), "{seen:?}");
            assert!(seen[10..].iter().all(|pause| (15_000..=30_000).contains(pause)), "{seen:?}");
            assert!(seen[10..].iter().any(|&pause| pause != seen[10]), "{seen:?}");
            assert_eq!(pauses.after(&dropped(60_000)), Duration::ZERO);
        }
    }

    #[test]
    fn a_refusal_is_never_retried_quickly() {
        let mut pauses = Pauses::new();
        assert!((0..50).all(|_| (15..=300).contains(&pauses.after(&Ended::Refused(String::new())).as_secs())));
    }
}
