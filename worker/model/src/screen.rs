//! A terminal's bytes as the text that it would show, with secrets masked.
//!
//! It is a terminal of one line: what is above can no longer change. The state is stored with the offset that it has
//! reached, which may be inside a character or an escape sequence, and no library's parser can be stored.

use std::mem;

use serde::{Deserialize, Serialize};

use crate::Secrets;

/// In characters. Of a longer line, the beginning can no longer be overwritten.
const WIDEST: usize = 4096;
/// How far the cursor can jump beyond the end of the line.
const FURTHEST: usize = 200;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Screen {
    line: Vec<char>,
    column: usize,
    escape: Option<Escape>,
    /// The bytes of a character that is not yet whole.
    begun: Vec<u8>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
enum Escape {
    Begun,
    /// After `ESC [`, with its last number.
    Control(usize),
    /// A title or a link's target.
    Text,
}

impl Screen {
    /// Gives the text that these bytes make final.
    pub fn feed(&mut self, bytes: &[u8], secrets: &Secrets) -> String {
        let (bytes, mut done) = ([&mem::take(&mut self.begun), bytes].concat(), String::new());
        let mut chunks = bytes.utf8_chunks().peekable();
        while let Some(chunk) = chunks.next() {
            chunk.valid().chars().for_each(|character| self.take(character, secrets, &mut done));
            match str::from_utf8(chunk.invalid()) {
                Ok(_) => {}
                Err(error) if error.error_len().is_none() && chunks.peek().is_none() => {
                    self.begun = chunk.invalid().to_vec();
                }
                Err(_) => self.take(char::REPLACEMENT_CHARACTER, secrets, &mut done),
            }
        }
        done
    }

    /// The last line as it stands.
    pub fn unfinished(&self, secrets: &Secrets) -> String {
        let mut line = self.line.iter().collect();
        secrets.mask_unfinished(&mut line);
        line
    }

    /// The rest of the text, when no more bytes will come.
    pub fn finish(&mut self, secrets: &Secrets) -> String {
        let screen = mem::take(self);
        screen.masked(secrets) + if screen.begun.is_empty() { "" } else { "\u{fffd}" }
    }

    fn masked(&self, secrets: &Secrets) -> String {
        let mut line = self.line.iter().collect();
        secrets.mask(&mut line);
        line
    }

    fn take(&mut self, character: char, secrets: &Secrets, done: &mut String) {
        self.escape = match (self.escape, character) {
            (_, '\x1b') => Some(Escape::Begun),
            // It also ends any sequence, so that a stray one hides no more than a line.
            (_, '\n') => {
                done.push_str(&self.masked(secrets));
                done.push('\n');
                self.line.clear();
                self.column = 0;
                None
            }
            (None, _) => return self.show(character, secrets, done),
            (Some(Escape::Begun), '[') => Some(Escape::Control(0)),
            (Some(Escape::Begun), ']' | 'P' | 'X' | '^' | '_') => Some(Escape::Text),
            (Some(Escape::Begun), ' '..='/') => self.escape,
            (Some(Escape::Begun), _) | (Some(Escape::Text), '\x07') => None,
            (Some(Escape::Text), _) => self.escape,
            (Some(Escape::Control(number)), '0'..='9') => {
                Some(Escape::Control((number * 10 + (character as usize - '0' as usize)).min(WIDEST)))
            }
            (Some(Escape::Control(_)), ' '..='?') => Some(Escape::Control(0)),
            (Some(Escape::Control(number)), _) => {
                self.control(character, number);
                None
            }
        };
    }

    fn control(&mut self, action: char, number: usize) {
        let furthest = self.line.len().max(FURTHEST);
        match (action, number) {
            ('K' | 'J', 0) => self.line.truncate(self.column),
            ('K', 1) => self.line.iter_mut().take(self.column + 1).for_each(|cell| *cell = ' '),
            ('K' | 'J', 2) => self.line.clear(),
            ('G', _) => self.column = number.saturating_sub(1).min(furthest),
            ('C', _) => self.column = (self.column + number.max(1)).min(furthest),
            ('D', _) => self.column = self.column.saturating_sub(number.max(1)),
            _ => {}
        }
    }

    fn show(&mut self, character: char, secrets: &Secrets, done: &mut String) {
        match character {
            '\r' => self.column = 0,
            '\x08' => self.column = self.column.saturating_sub(1),
            _ if character.is_control() && character != '\t' => {}
            _ => {
                // A secret that is partly overwritten would no longer be recognised.
                if self.column == 0 && !self.line.is_empty() {
                    self.line = self.masked(secrets).chars().collect();
                }
                self.line.resize(self.line.len().max(self.column + 1), ' ');
                self.line[self.column] = character;
                self.column += 1;
                if self.column > WIDEST + secrets.longest() {
                    self.wrap(secrets, done);
                }
            }
        }
    }

    /// Keeps back as much as may be the beginning of a secret.
    fn wrap(&mut self, secrets: &Secrets, done: &mut String) {
        self.line = self.masked(secrets).chars().collect();
        done.extend(self.line.drain(..self.line.len().saturating_sub(secrets.longest())));
        self.column = self.line.len();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The same whole, and a byte at a time with the state stored in between.
    #[track_caller]
    fn check(bytes: &[u8], shown: &str) {
        let secrets = Secrets::new(["top-secret-1", "first-half\nsecond-half"].map(String::from));
        for size in [bytes.len(), if bytes.len() < WIDEST { 1 } else { 997 }] {
            let (mut screen, mut text) = (Screen::default(), String::new());
            for piece in bytes.chunks(size) {
                text += &screen.feed(piece, &secrets);
                assert!(!screen.unfinished(&secrets).contains("top-s"));
                screen = serde_json::from_str(&serde_json::to_string(&screen).unwrap()).unwrap();
            }
            assert_eq!(text + &screen.finish(&secrets), shown);
        }
    }

    #[test]
    fn characters_stay_whole_and_invalid_bytes_are_marked() {
        check("汉字\t😀\r\n".as_bytes(), "汉字\t😀\n");
        check(b"a\xff\xe6\xb1b\0\xe6", "a\u{fffd}\u{fffd}b\u{fffd}");
    }

    #[test]
    fn escapes_go_and_progress_collapses() {
        check(b"\x1b[1;31mred\x1b(B\x1b[m \x1b]8;;url\x1b\\link\x1b]0;title\x07\x1b[?25l", "red link");
        check(b"10%\r50%\r100%\r\nlong line\r\x1b[Kshort\nab\x08c\nold\x1b[2K\x1b[1Gnew", "100%\nshort\nac\nnew");
        check(b"\x1b]never ended\nshown", "\nshown");
    }

    #[test]
    fn a_secret_is_masked_however_it_arrives() {
        check(b"a top-\x1b[1msecret-1 b\r\nfirst-half\r\nsecond-half", "a •••••• b\n••••••\n••••••");
        check(b"top-secret-1\rx", "x•••••");
        for before in WIDEST - 2..WIDEST + 24 {
            let padding = "x".repeat(before);
            check(format!("{padding}top-secret-1{padding}").as_bytes(), &format!("{padding}••••••{padding}"));
        }
    }
}
