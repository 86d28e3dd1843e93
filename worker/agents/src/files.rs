//! Paths and diffs as people see them.

use std::path::{Component, Path};
use std::time::Duration;

use similar::TextDiff;

/// After this long the diff is still correct, but no longer the shortest.
const DIFF_TIMEOUT: Duration = Duration::from_millis(50);

/// Relative to the task's folder if it is inside it.
pub fn shown(path: &Path, folder: &Path) -> String {
    let climbs = path.components().any(|part| part == Component::ParentDir);
    let inside = path.strip_prefix(folder).ok().filter(|rest| !climbs && !rest.as_os_str().is_empty());
    inside.unwrap_or(path).display().to_string()
}

/// Unified hunks, without file headers. Agents often give a fragment of a line as the old text, so
/// a missing last newline means nothing.
pub fn hunks(old: &str, new: &str) -> String {
    TextDiff::configure()
        .timeout(DIFF_TIMEOUT)
        .diff_lines(old, new)
        .unified_diff()
        .missing_newline_hint(false)
        .to_string()
}
