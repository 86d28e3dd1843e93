//! `agentbot logs`, which reads the files and needs no server.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use agentbot_model::Failure;
use agentbot_model::text::cli as text;
use agentbot_profile::logs;

use super::Format;
use crate::context::{Context, usable_config};
use crate::output;

const POLL: Duration = Duration::from_millis(200);

#[derive(clap::Args)]
pub struct Args {
    #[arg(short = 'n', long, value_name = "N", default_value_t = 50, help = text::help_logs_lines())]
    lines: usize,
    #[arg(short, long, help = text::help_logs_follow())]
    follow: bool,
}

pub async fn run(cx: &Context, args: Args, format: Format) -> Result<ExitCode, Failure> {
    let log_path = usable_config(&cx.profile).map_or_else(|_| cx.profile.default_log_path(), |config| config.log_path);
    let shown = show(&log_path, args, format).await;
    shown.map(|()| ExitCode::SUCCESS).map_err(|error| Failure::system(text::cannot_read_log(log_path.display(), error)))
}

async fn show(log_path: &Path, args: Args, format: Format) -> io::Result<()> {
    let print = |line: &str| match format {
        Format::Text => output::verbatim(line),
        Format::Json => output::json_line(&line),
    };
    let mut day = logs::newest(log_path).map(|path| Day::open(path, SeekFrom::End(0))).transpose()?;
    match day {
        Some(_) => logs::tail(log_path, args.lines)?.iter().for_each(|line| print(line)),
        None => output::note(&text::no_log_yet()),
    }
    if !args.follow {
        return Ok(());
    }
    loop {
        // Looked up first, so that the old day's last lines are read after the new day has begun.
        let newest = logs::newest(log_path);
        if let Some(day) = &mut day {
            day.read(print)?;
        }
        match newest.filter(|newest| day.as_ref().is_none_or(|day| day.path != *newest)) {
            Some(path) => day = Some(Day::open(path, SeekFrom::Start(0))?),
            None => tokio::time::sleep(POLL).await,
        }
    }
}

/// One day's file, read as it grows.
struct Day {
    path: PathBuf,
    file: BufReader<File>,
    unfinished: Vec<u8>,
}

impl Day {
    fn open(path: PathBuf, from: SeekFrom) -> io::Result<Self> {
        let mut file = File::open(&path)?;
        file.seek(from)?;
        Ok(Self { path, file: BufReader::new(file), unfinished: Vec::new() })
    }

    fn read(&mut self, print: impl Fn(&str)) -> io::Result<()> {
        while self.file.read_until(b'\n', &mut self.unfinished)? > 0 {
            if let Some(line) = self.unfinished.strip_suffix(b"\n") {
                print(&String::from_utf8_lossy(line));
                self.unfinished.clear();
            }
        }
        Ok(())
    }
}
