//! The daily log, which supervisor and worker both append to.

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Mutex;

use agentbot_model::Secrets;
use agentbot_profile::{Config, LogLevel};
use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};
use tracing::Level;
use tracing_appender::rolling::{RollingFileAppender, Rotation};

use crate::supervisor::os;

const DAYS_KEPT: i64 = 14;

/// Sends this process's log lines and panics to the file. Lines that cannot be written are dropped.
pub fn start(config: &Config) {
    let part = |part: Option<&std::ffi::OsStr>| part.unwrap_or_default().to_string_lossy().into_owned();
    let log = DailyLog {
        folder: config.log_path.parent().map(PathBuf::from).unwrap_or_default(),
        stem: part(config.log_path.file_stem()),
        extension: part(config.log_path.extension()),
        secrets: config.secrets.clone(),
        open: None,
    };
    let level = match config.log_level {
        LogLevel::Error => Level::ERROR,
        LogLevel::Warn => Level::WARN,
        LogLevel::Info => Level::INFO,
        LogLevel::Debug => Level::DEBUG,
        LogLevel::Trace => Level::TRACE,
    };
    tracing_subscriber::fmt().with_max_level(level).log_internal_errors(false).with_writer(Mutex::new(log)).init();

    let print = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        print(panic);
        tracing::error!("{panic}");
    }));
}

struct DailyLog {
    folder: PathBuf,
    stem: String,
    extension: String,
    secrets: Secrets,
    open: Option<(Date, RollingFileAppender)>,
}

impl DailyLog {
    /// Opens the file anew each day, so that it is private before it holds anything.
    fn appender(&mut self) -> io::Result<&mut RollingFileAppender> {
        let today = TimeZone::UTC.to_datetime(Timestamp::now()).date();
        let open = match self.open.take().filter(|(day, _)| *day == today) {
            Some(open) => open,
            None => {
                let builder = RollingFileAppender::builder().rotation(Rotation::DAILY);
                let builder = builder.filename_prefix(&self.stem).filename_suffix(&self.extension);
                let appender = builder.build(&self.folder).map_err(io::Error::other)?;
                let _ = self.tidy(today);
                (today, appender)
            }
        };
        Ok(&mut self.open.insert(open).1)
    }

    /// The appender's own pruning would also take other programs' files whose names begin alike.
    fn tidy(&self, today: Date) -> io::Result<()> {
        for entry in std::fs::read_dir(&self.folder)? {
            let entry = entry?;
            let _ = match self.day_of(&entry.file_name().to_string_lossy()) {
                Some(day) if day <= today.saturating_sub(DAYS_KEPT.days()) => std::fs::remove_file(entry.path()),
                Some(_) if entry.file_type()?.is_file() => os::make_private(&entry.path()),
                _ => continue,
            };
        }
        Ok(())
    }

    fn day_of(&self, name: &str) -> Option<Date> {
        let dated = name.strip_prefix(&self.stem)?.strip_prefix('.')?.strip_suffix(&self.extension)?;
        dated.trim_end_matches('.').parse().ok()
    }
}

impl Write for DailyLog {
    /// Each call brings one whole event, so no secret is split.
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        let mut text = String::from_utf8_lossy(event).into_owned();
        self.secrets.mask(&mut text);
        self.appender()?.write_all(text.as_bytes())?;
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
