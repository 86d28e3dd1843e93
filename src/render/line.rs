//! Styled text that is safe to print and can be measured.

use std::fmt;

use anstyle::Style;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::style;

const TAB: &str = "    ";
/// These stay with the character before them when Chinese text is wrapped.
const CLOSING: &str = "，。、；：！？）》」』】”’";

/// Shows each character that a terminal would obey or hide, except line feeds and tabs.
pub fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\n' | '\t' => shown.push(character),
            '\0'..='\u{1f}' => shown.extend(char::from_u32(0x2400 + u32::from(character))),
            '\u{7f}'..='\u{9f}'
            | '\u{ad}'
            | '\u{61c}'
            | '\u{180e}'
            | '\u{200b}'
            | '\u{200e}'..='\u{200f}'
            | '\u{2028}'..='\u{202e}'
            | '\u{2060}'..='\u{206f}'
            | '\u{feff}'
            | '\u{e0000}'..='\u{e007f}' => shown.push_str(&format!("<U+{:04X}>", u32::from(character))),
            _ => shown.push(character),
        }
    }
    shown
}

/// It may hold line feeds until it is wrapped.
#[derive(Clone, Default)]
pub struct Line(Vec<(String, Style)>);

impl Line {
    pub fn new(text: &str, style: Style) -> Self {
        Self::default().and(text, style)
    }

    pub fn spaces(count: usize) -> Self {
        Self::new(&" ".repeat(count), style::PLAIN)
    }

    #[must_use]
    pub fn and(mut self, text: &str, style: Style) -> Self {
        self.push(text, style);
        self
    }

    pub fn push(&mut self, text: &str, style: Style) {
        self.append(&visible(text).replace('\t', TAB), style);
    }

    #[must_use]
    pub fn join(mut self, other: Self) -> Self {
        other.0.iter().for_each(|(text, style)| self.append(text, *style));
        self
    }

    pub fn width(&self) -> usize {
        self.0.iter().map(|(text, _)| text.width()).sum()
    }

    /// Its first `width` columns, with an ellipsis where anything is left out.
    #[must_use]
    pub fn clip(self, width: usize) -> Self {
        if self.width() <= width {
            return self;
        }
        let mut clipped = Self::default();
        for (character, style) in self.0.iter().flat_map(|(text, style)| text.chars().map(move |c| (c, *style))) {
            if clipped.width() + character.width().unwrap_or(0) >= width {
                return clipped.and("…", style);
            }
            clipped.append(character.encode_utf8(&mut [0; 4]), style);
        }
        clipped
    }

    /// Breaks at line feeds, spaces and wide characters. A longer word stays whole, so that a path or link can be copied.
    pub fn wrap(&self, width: usize) -> Vec<Self> {
        let mut lines = Vec::new();
        let (mut line, mut used) = (Self::default(), 0);
        for word in self.words() {
            let is_break = word.0.first().is_some_and(|(text, _)| text == "\n");
            if is_break || used > 0 && used + word.trimmed().width() > width {
                lines.push(std::mem::take(&mut line).trimmed());
                used = 0;
            }
            if !is_break {
                used += word.width();
                line = line.join(word);
            }
        }
        lines.push(line.trimmed());
        lines
    }

    /// The runs that no line break may part, each with the spaces after it. A line feed is a run of its own.
    fn words(&self) -> Vec<Self> {
        let is_wide = |character: char| character.width() == Some(2);
        let mut words: Vec<Self> = Vec::new();
        let mut last = '\n';
        for (character, style) in self.0.iter().flat_map(|(text, style)| text.chars().map(move |c| (c, *style))) {
            let clings = character == ' ' || character.width() == Some(0) || CLOSING.contains(character);
            let may_break = last == ' ' || last != '\u{200d}' && (is_wide(last) || is_wide(character));
            if last == '\n' || character == '\n' || may_break && !clings {
                words.push(Self::default());
            }
            if let Some(word) = words.last_mut() {
                word.append(character.encode_utf8(&mut [0; 4]), style);
            }
            last = character;
        }
        words
    }

    fn trimmed(&self) -> Self {
        let mut line = self.clone();
        while let Some((text, _)) = line.0.last_mut() {
            text.truncate(text.trim_end_matches(' ').len());
            if !text.is_empty() {
                break;
            }
            line.0.pop();
        }
        line
    }

    fn append(&mut self, text: &str, style: Style) {
        match self.0.last_mut() {
            _ if text.is_empty() => {}
            Some((last, same)) if *same == style => last.push_str(text),
            _ => self.0.push((text.to_owned(), style)),
        }
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.trimmed().0.iter().try_for_each(|(text, style)| write!(f, "{style}{text}{style:#}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wrap(text: &str, width: usize) -> Vec<String> {
        Line::new(text, style::PLAIN).wrap(width).iter().map(Line::to_string).collect()
    }

    #[test]
    fn controls_and_hidden_characters_are_shown() {
        assert_eq!(visible("a\x1b[2J\r\x08\u{9b}\u{202e}b\n\t👨‍👩‍👧"), "a␛[2J␍␈<U+009B><U+202E>b\n\t👨‍👩‍👧");
    }

    #[test]
    fn text_wraps_at_spaces_and_between_wide_characters() {
        assert_eq!(
            wrap("one two three\n\n  four /a/very/long/path", 9),
            ["one two", "three", "", "  four", "/a/very/long/path"]
        );
        assert_eq!(wrap("汉字汉字，汉字👨‍👩‍👧", 8), ["汉字汉", "字，汉字", "👨‍👩‍👧"]);
    }

    #[test]
    fn clipping_counts_columns() {
        assert_eq!(Line::new("汉字汉字", style::PLAIN).clip(6).to_string(), "汉字…");
    }
}
