//! Tells when to ping a connection and when to give it up. It is told the time, and reads no clock.

use std::time::{Duration, SystemTime};

use tokio::time::Instant;

/// The longest time between two checks, and so the longest that a wake from sleep goes unnoticed.
pub const CHECK: Duration = Duration::from_secs(2);
/// If the wall clock moves this far between two checks, the computer slept.
const SLEEP: Duration = Duration::from_secs(12);

/// Both clocks, since on most systems only the wall clock runs during sleep.
#[derive(Clone, Copy)]
pub struct Moment {
    pub steady: Instant,
    pub wall: SystemTime,
}

impl Moment {
    pub fn now() -> Self {
        Self { steady: Instant::now(), wall: SystemTime::now() }
    }

    /// Whether the computer slept since `earlier`, which was meant to be at most [`CHECK`] ago.
    pub fn woke_since(self, earlier: Self) -> bool {
        self.wall.duration_since(earlier.wall).is_ok_and(|passed| passed > SLEEP)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    Fine,
    Ping,
    Silent,
    Woke,
}

pub struct Watchdog {
    pub interval: Duration,
    heard: Instant,
    pinged: Instant,
    checked: Moment,
}

impl Watchdog {
    /// For a connection that has just been opened and pinged.
    pub fn new(interval: Duration, now: Moment) -> Self {
        Self { interval, heard: now.steady, pinged: now.steady, checked: now }
    }

    pub fn heard(&mut self, now: Instant) {
        self.heard = now;
    }

    pub fn next_check(&self) -> Instant {
        (self.checked.steady + CHECK).min(self.pinged + self.interval).min(self.deadline())
    }

    pub fn check(&mut self, now: Moment) -> Verdict {
        if now.woke_since(std::mem::replace(&mut self.checked, now)) {
            Verdict::Woke
        } else if now.steady >= self.deadline() {
            Verdict::Silent
        } else if now.steady >= self.pinged + self.interval {
            self.pinged = now.steady;
            Verdict::Ping
        } else {
            Verdict::Fine
        }
    }

    fn deadline(&self) -> Instant {
        self.heard + 2 * self.interval
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const INTERVAL: Duration = Duration::from_secs(91);

    /// What is decided, and at which second, over five minutes. `happen` runs before each check.
    fn verdicts(answers: bool, mut happen: impl FnMut(u64, &mut Moment)) -> Vec<(u64, Verdict)> {
        let start = Moment::now();
        let (mut now, mut watchdog, mut seen) = (start, Watchdog::new(INTERVAL, start), Vec::new());
        loop {
            let steady = watchdog.next_check();
            now = Moment { steady, wall: now.wall + (steady - now.steady) };
            let second = (steady - start.steady).as_secs();
            happen(second, &mut now);
            let verdict = watchdog.check(now);
            if verdict == Verdict::Ping && answers {
                watchdog.heard(steady);
            }
            seen.extend((verdict != Verdict::Fine).then_some((second, verdict)));
            if second > 300 || matches!(verdict, Verdict::Silent | Verdict::Woke) {
                return seen;
            }
        }
    }

    #[test]
    fn a_quiet_link_that_answers_is_left_alone() {
        assert_eq!(verdicts(true, |_, _| {}), [91, 182, 273].map(|second| (second, Verdict::Ping)));
    }

    #[test]
    fn silence_is_noticed_after_two_intervals() {
        assert_eq!(verdicts(false, |_, _| {}), [(91, Verdict::Ping), (182, Verdict::Silent)]);
    }

    #[test]
    fn a_wake_is_noticed_at_the_next_check_and_a_clock_set_back_is_not_one() {
        let seen = verdicts(true, |second, now| match second {
            4 => now.wall -= Duration::from_secs(3600),
            10 => now.wall += Duration::from_secs(60),
            _ => {}
        });
        assert_eq!(seen, [(10, Verdict::Woke)]);
    }
}
