//! Waiting on a condition.

use std::time::{Duration, Instant};

/// Generous, because it is only ever spent by a test that fails.
pub(crate) const DEADLINE: Duration = Duration::from_secs(60);

/// Polls until `probe` gives a value, and panics after a minute.
///
/// On any panic the bot, the fakes and the agents print what they saw as they are dropped.
#[track_caller]
pub fn wait_for<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(value) = probe() {
            return value;
        }
        assert!(start.elapsed() < DEADLINE, "waited {DEADLINE:?} in vain for {what}");
        std::thread::sleep((start.elapsed() / 20).clamp(Duration::from_millis(2), Duration::from_millis(100)));
    }
}

/// [`wait_for`] with a plain condition.
#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    wait_for(what, || condition().then_some(()));
}

/// Prints the end of a log, for a test that is failing.
pub(crate) fn show(title: &str, lines: impl IntoIterator<Item = String>) {
    let lines: Vec<String> = lines.into_iter().collect();
    if !lines.is_empty() {
        eprintln!("---- {title} ----");
    }
    for line in &lines[lines.len().saturating_sub(80)..] {
        eprintln!("{}", line.chars().take(500).collect::<String>());
    }
}
