//! Lets tests crash a debug build at a chosen point and move its clock. A release build has neither.
//!
//! Both are switched on by files in `data/faults/`: one named after a point kills the worker when it
//! next gets there, as many times as it says or else once, and `clock` holds the seconds to add to the time.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use jiff::{SignedDuration, Timestamp};

struct Faults {
    folder: PathBuf,
    skew: SignedDuration,
}

static FAULTS: OnceLock<Faults> = OnceLock::new();

pub fn arm(data: &Path) {
    let folder = data.join("faults");
    if cfg!(debug_assertions) && folder.is_dir() {
        let seconds = std::fs::read_to_string(folder.join("clock")).ok().and_then(|text| text.trim().parse().ok());
        FAULTS.get_or_init(|| Faults { folder, skew: SignedDuration::from_secs(seconds.unwrap_or(0)) });
    }
}

fn armed() -> Option<&'static Faults> {
    if cfg!(debug_assertions) { FAULTS.get() } else { None }
}

pub fn now() -> Timestamp {
    Timestamp::now() + armed().map_or(SignedDuration::ZERO, |faults| faults.skew)
}

pub fn point(name: &str) {
    if armed().is_some_and(|faults| count_down(&faults.folder.join(name)).is_ok()) {
        #[cfg(unix)]
        let _ = rustix::process::kill_process(rustix::process::getpid(), rustix::process::Signal::KILL);
        std::process::abort();
    }
}

fn count_down(file: &Path) -> std::io::Result<()> {
    match std::fs::read_to_string(file)?.trim().parse::<u32>() {
        Ok(times @ 2..) => std::fs::write(file, (times - 1).to_string()),
        _ => std::fs::remove_file(file),
    }
}
