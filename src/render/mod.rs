//! Draws views, Markdown and a turn's progress as lines of styled text, for the CLI and the console alike.

mod feed;
mod line;
mod markdown;
mod progress;
mod table;
mod typing;
mod view;

use std::fmt;

use agentbot_model::Failure;
use agentbot_model::text::cli as text;
use anstyle::Style;

pub use self::feed::{Ended, Feed};
pub use self::line::{Line, visible};
pub use self::typing::{Typing, show_profile_flags};

pub mod style {
    use anstyle::{AnsiColor, Style};

    pub const PLAIN: Style = Style::new();
    pub const BOLD: Style = PLAIN.bold();
    pub const DIM: Style = PLAIN.dimmed();
    pub const ACCENT: Style = AnsiColor::Cyan.on_default();
    pub const SUCCESS: Style = AnsiColor::Green.on_default();
    pub const WARNING: Style = AnsiColor::Yellow.on_default();
    pub const DANGER: Style = AnsiColor::Red.on_default();
}

/// However deeply a block is nested, it gets this many columns.
const NARROWEST: usize = 16;

/// Holds only [`Line`]s, so nothing on it can be a terminal control.
pub struct Page {
    width: usize,
    lines: Vec<Line>,
}

impl Page {
    pub fn new(width: usize) -> Self {
        Self { width: width.max(NARROWEST), lines: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    /// Prose, wrapped to the page.
    pub fn text(&mut self, text: &str, style: Style) -> &mut Self {
        self.wrapped(&Line::new(text, style))
    }

    pub fn wrapped(&mut self, line: &Line) -> &mut Self {
        self.lines.extend(line.wrap(self.width));
        self
    }

    pub fn append(&mut self, other: Self) -> &mut Self {
        self.lines.extend(other.lines);
        self
    }

    pub fn blank(&mut self) -> &mut Self {
        self.lines.push(Line::default());
        self
    }

    pub fn labelled(&mut self, label: &str, style: Style, text: &str) -> &mut Self {
        self.hanging(Line::new(label, style).and(" ", style::PLAIN), |page| page.text(text, style::PLAIN))
    }

    pub fn failure(&mut self, failure: &Failure) -> &mut Self {
        self.labelled(&text::error_label(), style::DANGER.bold(), &failure.message);
        failure.hints.iter().fold(self, |page, hint| page.labelled(&text::hint_label(), style::ACCENT, hint))
    }

    /// Code, never rewrapped, so that it can be read and copied exactly.
    fn code(&mut self, language: &str, code: &str) -> &mut Self {
        for line in code.strip_suffix('\n').unwrap_or(code).split('\n') {
            let style = match (language, line.chars().next()) {
                ("diff" | "patch", Some('+')) => style::SUCCESS,
                ("diff" | "patch", Some('-')) => style::DANGER,
                ("diff" | "patch", Some('@')) => style::DIM,
                ("diff" | "patch", _) => style::PLAIN,
                _ => style::ACCENT,
            };
            self.lines.push(Line::new("  ", style::PLAIN).and(line, style));
        }
        self
    }

    /// Draws beside a marker, with later lines indented to match.
    fn hanging(&mut self, marker: Line, draw: impl FnOnce(&mut Self) -> &mut Self) -> &mut Self {
        let indent = Line::spaces(marker.width());
        self.beside(marker, &indent, draw)
    }

    /// Draws beside a bar that runs down every line.
    fn barred(&mut self, style: Style, draw: impl FnOnce(&mut Self) -> &mut Self) -> &mut Self {
        let bar = Line::new("│ ", style);
        self.beside(bar.clone(), &bar, draw)
    }

    fn beside(&mut self, first: Line, rest: &Line, draw: impl FnOnce(&mut Self) -> &mut Self) -> &mut Self {
        let mut inner = Self::new(self.width.saturating_sub(rest.width()));
        draw(&mut inner);
        let mut lines = inner.lines.into_iter();
        self.lines.push(first.join(lines.next().unwrap_or_default()));
        self.lines.extend(lines.map(|line| rest.clone().join(line)));
        self
    }
}

impl fmt::Display for Page {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.lines.iter().try_for_each(|line| writeln!(f, "{line}"))
    }
}

#[cfg(test)]
impl Page {
    fn plain(&self) -> String {
        anstream::adapter::strip_str(&self.to_string()).to_string()
    }
}
