//! Results go to stdout, and progress, prompts and failures to stderr.

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use agentbot_model::text::cli as text;
use agentbot_model::{Failure, FailureKind};
use serde::Serialize;

use crate::render::{self, Page, style};

/// A page as wide as the terminal on stdout. Nothing is wrapped for a pipe.
pub fn result_page() -> Page {
    Page::new(if io::stdout().is_terminal() { terminal_width() } else { usize::MAX })
}

pub fn progress_page() -> Page {
    Page::new(if io::stderr().is_terminal() { terminal_width() } else { usize::MAX })
}

pub fn terminal_width() -> usize {
    crossterm::terminal::size().ok().filter(|&(columns, _)| columns > 0).map_or(80, |(columns, _)| columns.into())
}

pub fn result(page: &Page) {
    print(&page.to_string());
}

pub fn progress(page: &Page) {
    let _ = anstream::stderr().write_all(page.to_string().as_bytes());
}

pub fn say(message: &str) {
    result(result_page().text(message, style::PLAIN));
}

pub fn note(message: &str) {
    progress(progress_page().text(message, style::DIM));
}

pub fn warn(message: &str) {
    progress(progress_page().labelled(&text::warning_label(), style::WARNING, message));
}

/// An agent's answer: drawn for a terminal, and as it was written for a pipe.
pub fn answer(markdown: &str) {
    if io::stdout().is_terminal() {
        result(result_page().markdown(markdown));
    } else {
        verbatim(markdown);
    }
}

pub fn verbatim(text: &str) {
    print(&(render::visible(&text.replace("\r\n", "\n")) + "\n"));
}

pub fn json(value: &impl Serialize) {
    print_json(serde_json::to_string_pretty(value));
}

/// One of a stream of values.
pub fn json_line(value: &impl Serialize) {
    print_json(serde_json::to_string(value));
}

fn print_json(encoded: serde_json::Result<String>) {
    let encoded = encoded.unwrap_or_else(|error| abandon(&error.into()));
    let mut safe = String::with_capacity(encoded.len() + 1);
    for character in encoded.chars() {
        match character {
            // JSON allows these controls raw, and a terminal would obey them.
            '\u{7f}'..='\u{9f}' => safe.push_str(&format!("\\u{:04x}", u32::from(character))),
            _ => safe.push(character),
        }
    }
    print(&(safe + "\n"));
}

/// Prints a failure and picks the exit code.
pub fn fail(failure: &Failure, as_json: bool) -> ExitCode {
    if as_json {
        json(&serde_json::json!({ "error": failure }));
    } else {
        progress(progress_page().failure(failure));
    }
    match failure.kind {
        FailureKind::Usage => ExitCode::from(2),
        FailureKind::User | FailureKind::System => ExitCode::FAILURE,
    }
}

fn print(text: &str) {
    if let Err(error) = anstream::stdout().write_all(text.as_bytes()) {
        abandon(&error);
    }
}

/// A reader that has closed the pipe has all that it wants.
fn abandon(error: &io::Error) -> ! {
    if error.kind() == io::ErrorKind::BrokenPipe {
        std::process::exit(0);
    }
    progress(progress_page().failure(&Failure::system(text::cannot_print(error))));
    std::process::exit(1)
}
