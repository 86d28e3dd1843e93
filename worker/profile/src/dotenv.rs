//! Reads `.env`.
//!
//! Values are taken as written. A shell-like reader such as dotenvy cuts a secret short at `$`,
//! refuses `C:\Users` and quotes the value in its errors.

use std::path::Path;

use agentbot_model::Failure;
use agentbot_model::text::config as text;

use crate::{Environment, files};

pub fn parse(path: &Path, content: &str) -> Result<Environment, Failure> {
    let mut env = Environment::default();
    let mut lines = content.lines().zip(1..);
    while let Some((line, number)) = lines.next() {
        let line = line.trim_start();
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let fault = |fault| files::fault(path, number, fault);
        let (name, written) = assignment(line).ok_or_else(|| fault(text::env_not_assignment()))?;
        let mut start = written.trim_start().chars();
        let value = match start.next() {
            Some(quote @ ('"' | '\'' | '`')) => {
                let following = lines.by_ref().map(|(line, _)| line);
                quoted(quote, start.as_str(), following).ok_or_else(|| fault(text::env_open_quote()))?
            }
            Some(first) if is_curly_quote(first) => return Err(fault(text::curly_quotes())),
            _ => without_comment(written).trim().to_owned(),
        };
        env.set(name, value);
    }
    Ok(env)
}

/// Input methods and word processors put these where plain quotes are meant.
pub fn is_curly_quote(c: char) -> bool {
    matches!(c, '“' | '”' | '‘' | '’')
}

fn assignment(line: &str) -> Option<(&str, &str)> {
    let (left, value) = line.split_once('=')?;
    let (["export", name] | [name]) = left.split_whitespace().collect::<Vec<_>>()[..] else { return None };
    name.chars().all(|c| c.is_alphanumeric() || "_.-".contains(c)).then_some((name, value))
}

/// A `#` starts a comment only after a space, so that a secret may hold one.
fn without_comment(written: &str) -> &str {
    let mut heads = written.match_indices('#').map(|(at, _)| &written[..at]);
    heads.find(|head| head.ends_with(char::is_whitespace)).unwrap_or(written)
}

fn quoted<'a>(quote: char, first: &'a str, following: impl Iterator<Item = &'a str>) -> Option<String> {
    let mut value = String::new();
    for line in std::iter::once(first).chain(following) {
        let end = closing_quote(quote, line);
        let part = end.map_or(line, |end| &line[..end]);
        // Over several lines, a quote inside shows that a missing one is swallowing other settings.
        let spans_lines = end.is_none() || !value.is_empty();
        if spans_lines && part.match_indices(quote).any(|(at, _)| !part[..at].ends_with('\\')) {
            return None;
        }
        value.push_str(part);
        if end.is_some() {
            return Some(if quote == '"' { unescaped(&value).unwrap_or(value) } else { value });
        }
        value.push('\n');
    }
    None
}

fn closing_quote(quote: char, line: &str) -> Option<usize> {
    line.match_indices(quote).map(|(at, _)| at).find(|&at| {
        let rest = &line[at + 1..];
        rest.trim_start().is_empty() || (rest.starts_with(char::is_whitespace) && rest.trim_start().starts_with('#'))
    })
}

/// `None` if some backslash starts no escape: the value is then a Windows path or the like.
fn unescaped(written: &str) -> Option<String> {
    let mut value = String::new();
    let mut chars = written.chars();
    while let Some(c) = chars.next() {
        value.push(match c {
            '\\' => match chars.next()? {
                'n' => '\n',
                escaped @ ('"' | '\\' | '$') => escaped,
                _ => return None,
            },
            _ => c,
        });
    }
    Some(value)
}
