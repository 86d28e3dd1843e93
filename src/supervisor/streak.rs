//! When to start the next worker, and when to give up on the ordinary kind.

use std::time::Duration;

/// A worker that dies by itself sooner than this after it was ready has not really come up.
const MOMENTS: Duration = Duration::from_secs(10);
const IMMEDIATE_RETRIES: u32 = 2;
const FIRST_WAIT: Duration = Duration::from_millis(250);
const LONGEST_WAIT: Duration = Duration::from_secs(30);
const CRASH_LOOP: u32 = 5;

#[derive(Clone, Copy, Debug)]
pub enum Manner {
    BeforeReady,
    Killed,
    Crashed { ready_for: Duration },
}

/// The workers in a row that did not come up.
#[derive(Default)]
pub struct Streak(u32);

impl Streak {
    /// Returns how long to wait before the next start.
    pub fn count(&mut self, manner: Manner) -> Duration {
        self.0 = match manner {
            Manner::Killed => 0,
            Manner::Crashed { ready_for } if ready_for >= MOMENTS => 0,
            Manner::BeforeReady | Manner::Crashed { .. } => self.0.saturating_add(1),
        };
        match self.0.checked_sub(IMMEDIATE_RETRIES + 1) {
            Some(doublings) => FIRST_WAIT.saturating_mul(2u32.saturating_pow(doublings)).min(LONGEST_WAIT),
            None => Duration::ZERO,
        }
    }

    pub fn is_crash_loop(&self) -> bool {
        self.0 >= CRASH_LOOP
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(deaths: &[Manner]) -> (u128, bool) {
        let mut streak = Streak::default();
        let wait = deaths.iter().fold(Duration::ZERO, |_, &death| streak.count(death));
        (wait.as_millis(), streak.is_crash_loop())
    }

    #[test]
    fn deaths_before_ready_back_off_and_become_a_crash_loop() {
        let waits = [1, 2, 3, 4, 5, 9, 10, 100].map(|count| after(&vec![Manner::BeforeReady; count]));
        let expected = [
            (0, false),
            (0, false),
            (250, false),
            (500, false),
            (1000, true),
            (16_000, true),
            (30_000, true),
            (30_000, true),
        ];
        assert_eq!(waits, expected);
    }

    #[test]
    fn only_a_quick_death_of_its_own_counts_once_ready() {
        let crashed = |seconds| Manner::Crashed { ready_for: Duration::from_secs(seconds) };
        assert_eq!(after(&[Manner::Killed; 20]), (0, false));
        assert_eq!(after(&[crashed(60); 20]), (0, false));
        assert_eq!(after(&[crashed(1); 5]), (1000, true));
        assert_eq!(after(&[crashed(1), crashed(1), crashed(1), crashed(1), crashed(60), crashed(1)]), (0, false));
    }
}
