//! The catalogue: all text for people, in English and Simplified Chinese.
//!
//! Each entry becomes a function. The compiler checks that both languages are there and that both
//! use every argument.

use std::sync::atomic::{AtomicBool, Ordering};

use serde::{Deserialize, Serialize};

macro_rules! catalogue {
    ($($name:ident($($argument:ident),*) $english:literal $chinese:literal;)*) => {$(
        pub fn $name($($argument: impl std::fmt::Display),*) -> String {
            match $crate::text::language() {
                $crate::text::Language::English => std::fmt::format(format_args!($english $(, $argument = $argument)*)),
                $crate::text::Language::Chinese => std::fmt::format(format_args!($chinese $(, $argument = $argument)*)),
            }
        }
    )*};
}

pub mod agent;
pub mod channel;
pub mod cli;
pub mod command;
pub mod config;
pub mod console;
pub mod content;
pub mod demo;
pub mod server;
pub mod shell;
pub mod skill;
pub mod task;
pub mod turn;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Language {
    #[default]
    #[serde(rename = "en")]
    English,
    #[serde(rename = "zh-CN")]
    Chinese,
}

static CHINESE: AtomicBool = AtomicBool::new(false);

/// Chooses the language for the whole process.
pub fn set_language(language: Language) {
    CHINESE.store(language == Language::Chinese, Ordering::Relaxed);
}

pub fn language() -> Language {
    if CHINESE.load(Ordering::Relaxed) { Language::Chinese } else { Language::English }
}

catalogue! {
    edit_label(paths) "Edit {paths}" "修改 {paths}";
    seconds(seconds) "{seconds}s" "{seconds}秒";
    minutes(minutes, seconds) "{minutes}m {seconds}s" "{minutes}分{seconds}秒";
    hours(hours, minutes) "{hours}h {minutes}m" "{hours}小时{minutes}分";
    days(days, hours) "{days}d {hours}h" "{days}天{hours}小时";
    ago(duration) "{duration} ago" "{duration}前";
}

/// A length of time in its two largest units.
pub fn duration(length: jiff::SignedDuration) -> String {
    match length.as_secs().max(0) {
        s @ ..60 => seconds(s),
        s @ ..3600 => minutes(s / 60, s % 60),
        s @ ..86_400 => hours(s / 3600, s % 3600 / 60),
        s => days(s / 86_400, s % 86_400 / 3600),
    }
}

/// A large number in about three digits.
pub fn count(number: u64) -> String {
    match number {
        ..1_000 => number.to_string(),
        1_000..100_000 => format!("{:.1}K", number as f64 / 1e3),
        100_000..1_000_000 => format!("{}K", number / 1_000),
        _ => format!("{:.1}M", number as f64 / 1e6),
    }
}
