//! `${NAME}` and `${NAME:-default}`, which a second `$` in front turns into text. Any other `$` is text, as it is
//! in many secrets.

use crate::Environment;

pub struct Expanded<'a> {
    /// With nothing in place of an unset variable.
    pub text: String,
    /// The first variable that is unset and has no default.
    pub unset: Option<&'a str>,
}

pub fn expand<'a>(written: &'a str, variables: &Environment) -> Expanded<'a> {
    let mut expanded = Expanded { text: String::new(), unset: None };
    // The rest of each text that a default interrupts; a default may use variables too.
    let mut pending = vec![written];
    while let Some(rest) = pending.pop() {
        let Some((before, after)) = rest.split_once("${") else {
            expanded.text.push_str(rest);
            continue;
        };
        expanded.text.push_str(before);
        let escaped = before.ends_with('$') && reference(after).is_some();
        let Some((name, default, after)) = reference(after).filter(|_| !escaped) else {
            expanded.text.push_str(if escaped { "{" } else { "${" });
            pending.push(after);
            continue;
        };
        pending.push(after);
        match (variables.get(name), default) {
            (None | Some(""), Some(default)) => pending.push(default),
            (Some(value), _) => expanded.text.push_str(value),
            (None, None) => expanded.unset = expanded.unset.or(Some(name)),
        }
    }
    expanded
}

/// What to write so that it expands to `text`.
pub fn escape(text: &str) -> String {
    let mut written = text.to_owned();
    for (at, _) in text.rmatch_indices("${").filter(|(at, _)| reference(&text[at + 2..]).is_some()) {
        written.insert(at, '$');
    }
    written
}

/// Splits what follows `${` into the name, the default and the text after the closing brace.
fn reference(text: &str) -> Option<(&str, Option<&str>, &str)> {
    let (name, rest) = text.split_at(text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_')?);
    if !name.starts_with(|c: char| !c.is_ascii_digit()) {
        return None;
    }
    if let Some(after) = rest.strip_prefix('}') {
        return Some((name, None, after));
    }
    let rest = rest.strip_prefix(":-")?;
    let mut depth = 1;
    let (default, after) = rest.split_once(|c| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        depth == 0
    })?;
    Some((name, Some(default), after))
}
