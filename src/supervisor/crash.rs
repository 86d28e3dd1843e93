//! What is kept of a worker's death: `data/last-crash.json` and `data/crash-reports/`.

use std::path::{Path, PathBuf};
use std::{fs, io};

use agentbot_profile::Profile;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::os;
use crate::VERSION;

const REPORTS_KEPT: usize = 20;

/// Its texts are masked.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Crash {
    pub at: Timestamp,
    pub version: String,
    pub pid: Option<u32>,
    /// The exit status or signal.
    pub exit: Option<String>,
    pub was_ready: bool,
    pub cause: String,
    pub stderr: String,
}

impl Crash {
    pub fn now(cause: String) -> Self {
        let version = VERSION.to_owned();
        Self { at: Timestamp::now(), version, pid: None, exit: None, was_ready: false, cause, stderr: String::new() }
    }
}

/// The part of a report that a status shows.
#[derive(Serialize, Deserialize)]
pub struct Summary {
    pub at: Timestamp,
    pub cause: String,
}

pub fn last(profile: &Profile) -> Option<Summary> {
    serde_json::from_slice(&fs::read(last_file(profile)).ok()?).ok()
}

pub fn record(profile: &Profile, crash: &Crash) -> io::Result<()> {
    let folder = profile.data().join("crash-reports");
    fs::create_dir_all(&folder)?;
    os::make_private(&folder)?;
    let mut reports: Vec<_> = fs::read_dir(&folder)?.flatten().map(|entry| entry.path()).collect();
    reports.sort();
    reports.iter().rev().skip(REPORTS_KEPT - 1).try_for_each(fs::remove_file)?;

    let json = serde_json::to_vec_pretty(crash)?;
    write(&folder.join(format!("{}.json", crash.at.strftime("%Y%m%dT%H%M%S%.3fZ"))), &json)?;
    write(&last_file(profile), &json)
}

fn last_file(profile: &Profile) -> PathBuf {
    profile.data().join("last-crash.json")
}

/// Whole or not at all, but not synced: the next worker is waiting.
fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let unfinished = path.with_extension("part");
    fs::write(&unfinished, bytes)?;
    os::make_private(&unfinished)?;
    fs::rename(unfinished, path)
}
