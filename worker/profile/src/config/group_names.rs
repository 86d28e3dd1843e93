//! `feishu.groupNameFormat`: how a new group is named after its task.

use agentbot_model::text::config as text;
use agentbot_model::{Failure, headline, nearest};
use jiff::civil::DateTime;

use super::section::Section;

/// In characters.
const LONGEST_NAME: usize = 60;
/// What is left to a project's name where the whole is too long.
const SHORT_PROJECT: usize = 20;
/// What is left to the title, however long the rest is.
const SHORTEST_TITLE: usize = 10;

const OS: &str = if cfg!(windows) {
    "Windows"
} else if cfg!(target_os = "macos") {
    "macOS"
} else {
    "Linux"
};

/// A date format's letters and their `strftime` forms, the longer spellings first.
const DATE_FIELDS: [(&str, &str); 14] = [
    ("yyyy", "%Y"),
    ("YYYY", "%Y"),
    ("yy", "%y"),
    ("YY", "%y"),
    ("MM", "%m"),
    ("M", "%-m"),
    ("dd", "%d"),
    ("DD", "%d"),
    ("d", "%-d"),
    ("HH", "%H"),
    ("H", "%-H"),
    ("mm", "%M"),
    ("ss", "%S"),
    ("%", "%%"),
];

#[derive(Clone, Debug)]
pub struct GroupNames {
    project: Vec<Piece>,
    projectless: Vec<Piece>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct GroupName {
    pub name: String,
    /// What stands before the title; the whole name if the format has no `{taskname}`.
    pub before: String,
    pub after: String,
}

#[derive(Clone, Debug, PartialEq)]
enum Piece {
    Text(String),
    Agent,
    Project,
    Title,
    /// With its format for `strftime`.
    Date(String),
}

impl GroupNames {
    pub(super) fn read(mut section: Section) -> Result<Self, Failure> {
        let date = section.text("dateFormat")?.unwrap_or_else(|| "MM-dd".to_owned());
        let mut format = |key, usual| match section.value(key, |value, key| parse(value, key, &date))? {
            Some(pieces) => Ok(pieces),
            None => parse(usual, key, &date).map_err(Failure::system),
        };
        let project = format("project", "[{agent}] [{project}] {taskname}")?;
        let projectless = format("projectless", "[{agent}] {taskname}")?;
        section.finish();
        Ok(Self { project, projectless })
    }

    /// `project` is the project's name, not its path.
    pub fn render(&self, agent: &str, project: Option<&str>, title: &str, now: DateTime) -> GroupName {
        let pieces = if project.is_some() { &self.project } else { &self.projectless };
        let fill = |pieces: &[Piece], project: &str, title: &str| -> String {
            let each = pieces.iter().map(|piece| match piece {
                Piece::Text(text) => text.clone(),
                Piece::Agent => agent.to_owned(),
                Piece::Project => project.to_owned(),
                Piece::Title => title.to_owned(),
                Piece::Date(format) => now.strftime(format).to_string(),
            });
            each.collect()
        };
        let (mut project, title) = (project.unwrap_or_default().to_owned(), title.trim());
        if length(&fill(pieces, &project, title)) > LONGEST_NAME {
            project = shortened(&project, SHORT_PROJECT);
        }
        let Some(at) = pieces.iter().position(|piece| *piece == Piece::Title) else {
            let name = shortened(fill(pieces, &project, "").trim(), LONGEST_NAME);
            return GroupName { before: name.clone(), name, after: String::new() };
        };
        let uses = pieces.iter().filter(|piece| **piece == Piece::Title).count();
        let room = LONGEST_NAME.saturating_sub(length(&fill(pieces, &project, ""))) / uses;
        let title = shortened(&title.split_whitespace().collect::<Vec<_>>().join(" "), room.max(SHORTEST_TITLE));
        let room = LONGEST_NAME - length(&title);
        let before = shortened(fill(&pieces[..at], &project, &title).trim_start(), room);
        let after = shortened(fill(&pieces[at + 1..], &project, &title).trim_end(), room - length(&before));
        GroupName { name: format!("{before}{title}{after}"), before, after }
    }
}

fn length(text: &str) -> usize {
    text.chars().count()
}

fn shortened(text: &str, most: usize) -> String {
    match most.checked_sub(1) {
        _ if length(text) <= most => text.to_owned(),
        Some(kept) => headline(text, kept),
        None => String::new(),
    }
}

fn parse(mut format: &str, key: &str, date: &str) -> Result<Vec<Piece>, String> {
    let mut pieces = Vec::new();
    while let Some((before, rest)) = format.split_once('{') {
        let unknown = |name| {
            let known = ["agent", "project", "taskname", "os", "date"];
            text::unknown_placeholder(key, nearest(name, known).unwrap_or_default())
        };
        let (name, rest) = rest.split_once('}').ok_or_else(|| unknown(rest))?;
        let variable = match name {
            "agent" => Piece::Agent,
            "project" => Piece::Project,
            "taskname" => Piece::Title,
            "os" => Piece::Text(OS.to_owned()),
            "date" => Piece::Date(strftime_form(date)),
            _ => Piece::Date(strftime_form(name.strip_prefix("date:").ok_or_else(|| unknown(name))?)),
        };
        pieces.extend([Piece::Text(before.to_owned()), variable]);
        format = rest;
    }
    pieces.push(Piece::Text(format.to_owned()));
    Ok(pieces)
}

fn strftime_form(mut format: &str) -> String {
    let mut form = String::new();
    while !format.is_empty() {
        let other = &format[..format.ceil_char_boundary(1)];
        let field = DATE_FIELDS.into_iter().find(|(letters, _)| format.starts_with(letters));
        let (read, written) = field.unwrap_or((other, other));
        form.push_str(written);
        format = &format[read.len()..];
    }
    form
}
