use std::fs::File;
use std::io::{Seek, SeekFrom, Write};

use super::User;
use crate::logs::{newest, tail};

#[test]
fn the_tail_spans_days_and_passes_over_other_files() {
    let user = User::new();
    let log = user.home.join("logs/agent-bot.log");
    assert_eq!((newest(&log), tail(&log, 5).unwrap()), (None, vec![]));
    user.write("logs/agent-bot.2026-12-31.log", "a\nb\n").write("logs/agent-bot.2027-01-01.log", "");
    user.write("logs/agent-bot.2027-01-02.log", b"c\r\n\xffd");
    user.write("logs/agent-bot.old.log", "x\n").write("logs/worker.stderr.2027-01-03.log", "x\n");
    assert_eq!(newest(&log), Some(user.home.join("logs/agent-bot.2027-01-02.log")));
    assert_eq!(tail(&log, 0).unwrap(), [""; 0]);
    assert_eq!(tail(&log, 3).unwrap(), ["b", "c", "\u{fffd}d"]);
    assert_eq!(tail(&log, usize::MAX).unwrap(), ["a", "b", "c", "\u{fffd}d"]);
}

#[test]
fn the_end_of_a_huge_log_comes_in_whole_lines() {
    let user = User::new();
    let lines: Vec<_> = (0..20_000).map(|number| format!("第 {number} 行")).collect();
    let mut file = File::create(user.home.join("bot.2027-01-01.log")).unwrap();
    file.seek(SeekFrom::Start(100 << 20)).unwrap();
    writeln!(file, "\n{}", lines.join("\n")).unwrap();
    assert_eq!(tail(&user.home.join("bot.log"), 15_000).unwrap(), lines[5_000..]);
}
