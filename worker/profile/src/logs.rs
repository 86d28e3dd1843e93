//! Finds and reads the daily logs: `agent-bot.log` is written as `agent-bot.YYYY-MM-DD.log`.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

const BLOCK: u64 = 64 << 10;

pub fn newest(log_path: &Path) -> Option<PathBuf> {
    days(log_path).ok()?.pop()
}

/// The last `lines` lines, oldest first, from as many days as it takes.
pub fn tail(log_path: &Path, lines: usize) -> io::Result<Vec<String>> {
    let mut days = days(log_path)?;
    let mut found = Vec::new();
    while found.len() < lines
        && let Some(day) = days.pop()
    {
        let wanted = lines - found.len();
        found.extend(String::from_utf8_lossy(&ending(&day, wanted)?).lines().rev().take(wanted).map(str::to_owned));
    }
    found.reverse();
    Ok(found)
}

/// The log's files, oldest first.
fn days(log_path: &Path) -> io::Result<Vec<PathBuf>> {
    let entries = match fs::read_dir(log_path.with_file_name(".")) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries?,
    };
    let prefix = format!("{}.", log_path.file_stem().unwrap_or_default().display());
    let suffix = log_path.extension().map(|extension| format!(".{}", extension.display())).unwrap_or_default();
    let is_day = |name: &str| {
        let date = name.strip_prefix(&prefix).and_then(|rest| rest.strip_suffix(&suffix));
        date.is_some_and(|date| jiff::civil::Date::strptime("%Y-%m-%d", date).is_ok())
    };
    let names = entries.flatten().map(|entry| entry.file_name()).filter(|name| name.to_str().is_some_and(is_day));
    let mut days: Vec<_> = names.map(|name| log_path.with_file_name(name)).collect();
    days.sort();
    Ok(days)
}

/// Enough of a file's end to hold `lines` whole lines.
fn ending(path: &Path, lines: usize) -> io::Result<Vec<u8>> {
    let mut file = File::open(path)?;
    let mut end = file.metadata()?.len();
    let (mut blocks, mut line_ends) = (Vec::new(), 0);
    while end > 0 && line_ends <= lines {
        let start = file.seek(SeekFrom::Start(end.saturating_sub(BLOCK)))?;
        let mut block = Vec::new();
        file.by_ref().take(end - start).read_to_end(&mut block)?;
        line_ends += block.iter().filter(|&&byte| byte == b'\n').count();
        blocks.push(block);
        end = start;
    }
    blocks.reverse();
    Ok(blocks.concat())
}
