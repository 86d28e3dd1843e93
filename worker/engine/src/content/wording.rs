//! Attachments and other people's messages, as an agent reads them.

use std::collections::HashMap;
use std::path::PathBuf;

use agentbot_model::text::content as say;
use agentbot_model::{Attachment, Author, Passage, abridge};

/// In bytes, of one quote or forward.
const LONGEST_SECTION: usize = 200_000;

/// By its key, where each attachment is, or why it is not.
pub type Files = HashMap<String, Result<PathBuf, String>>;

pub struct Wording<'a> {
    /// For the sender.
    pub left_out: Vec<String>,
    /// Whether anything at all is there for the agent.
    pub readable: bool,
    sender: &'a str,
    files: &'a Files,
    /// A platform gives only people's ids, so they are numbered as they appear.
    people: Vec<String>,
}

impl<'a> Wording<'a> {
    pub fn new(sender: &'a str, files: &'a Files) -> Self {
        Self { left_out: Vec::new(), readable: false, sender, files, people: Vec::new() }
    }

    /// A line for each.
    pub fn attachments(&mut self, attachments: &[Attachment]) -> Vec<String> {
        let files = self.files;
        let line = |attachment: &Attachment| match files.get(&attachment.key)? {
            Ok(path) => {
                self.readable = true;
                Some(say::attached(attachment.kind.label(), path.display()))
            }
            Err(cause) => Some(self.missing(&attachment.label(), Some(cause))),
        };
        attachments.iter().filter_map(line).collect()
    }

    pub fn section(&mut self, passage: &Result<Passage, String>, what: &str, heading: fn(String) -> String) -> String {
        match passage {
            Ok(passage) => {
                let heading = heading(self.author(&passage.author));
                let body = self.body(passage);
                if body.len() > LONGEST_SECTION {
                    let limit = format!("{} kB", LONGEST_SECTION / 1000);
                    self.left_out.push(say::because(say::middle_of(what), say::too_large(limit)));
                }
                format!("{heading}\n{}", quote(&abridge(&body, LONGEST_SECTION)))
            }
            Err(cause) => self.missing(what, Some(cause)),
        }
    }

    fn body(&mut self, passage: &Passage) -> String {
        let mut lines = Vec::from_iter((!passage.text.trim().is_empty()).then(|| passage.text.clone()));
        self.readable |= !lines.is_empty();
        lines.extend(self.attachments(&passage.attachments));
        for inner in &passage.forwarded {
            let heading = say::written_by(self.author(&inner.author), inner.sent_at.strftime("%F %R UTC"));
            lines.extend([heading, quote(&self.body(inner))]);
        }
        lines.extend(passage.unread.iter().map(|what| self.missing(what, None)));
        lines.join("\n")
    }

    fn missing(&mut self, what: &str, cause: Option<&String>) -> String {
        let named = cause.map_or_else(|| what.to_owned(), |cause| say::because(what, cause));
        if !self.left_out.contains(&named) {
            self.left_out.push(named);
        }
        say::unavailable(what)
    }

    fn author(&mut self, author: &Author) -> String {
        match author {
            Author::ThisBot => say::this_bot(),
            Author::OtherBot => say::a_bot(),
            Author::Person(id) if id == self.sender => say::the_user(),
            Author::Person(id) => {
                let place = self.people.iter().position(|known| known == id).unwrap_or(self.people.len());
                if place == self.people.len() {
                    self.people.push(id.clone());
                }
                say::person(place + 1)
            }
        }
    }
}

/// Every line is marked, so that nothing in the text can end the quote and pass for the user's words.
fn quote(text: &str) -> String {
    let lines = text.lines().flat_map(|line| line.split(['\r', '\u{2028}', '\u{2029}']));
    lines.map(|line| format!("> {line}")).collect::<Vec<_>>().join("\n")
}
