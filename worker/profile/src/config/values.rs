//! Single values as people type them. Each reader takes the value, and its key for the complaint.

use std::time::Duration;

use agentbot_model::nearest;
use agentbot_model::text::{Language, config as text};
use jiff::{Span, SpanRelativeTo};

/// One of `choices`, in any case.
pub fn choice<T: Copy>(value: &str, key: &str, choices: &[(&str, T)]) -> Result<T, String> {
    let found = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(value));
    found.map(|&(_, meaning)| meaning).ok_or_else(|| {
        let names: Vec<_> = choices.iter().map(|&(name, _)| name).collect();
        text::want_choice(key, names.join(", "), nearest(value, &names).unwrap_or(&""))
    })
}

pub fn flag(value: &str, key: &str) -> Result<bool, String> {
    match value.to_ascii_lowercase().as_str() {
        "yes" | "on" | "1" => Ok(true),
        "no" | "off" | "0" => Ok(false),
        _ => choice(value, key, &[("true", true), ("false", false)]),
    }
}

pub fn language(value: &str, key: &str) -> Result<Language, String> {
    match value.to_ascii_lowercase().replace('_', "-").as_str() {
        "zh" | "zh-cn" | "zh-hans" => Ok(Language::Chinese),
        "en-us" | "en-gb" => Ok(Language::English),
        _ => choice(value, key, &[("en", Language::English), ("zh-CN", Language::Chinese)]),
    }
}

pub fn port(value: &str, key: &str) -> Result<u16, String> {
    value.parse().map_err(|_| text::want_port(key))
}

pub fn count(value: &str, key: &str) -> Result<u64, String> {
    value.parse().ok().filter(|&count| count > 0).ok_or_else(|| text::want_count(key))
}

/// A bare number is refused: it could be seconds, minutes or milliseconds.
pub fn duration(value: &str, key: &str) -> Result<Duration, String> {
    let units = [("天", "d"), ("小时", "h"), ("分钟", "m"), ("分", "m"), ("秒", "s")];
    let value = units.iter().fold(value.to_lowercase(), |value, (unit, letter)| value.replace(unit, letter));
    let length = value.parse().and_then(|span: Span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
    let length = length.ok().filter(|length| length.is_positive());
    length.map(|length| length.unsigned_abs()).ok_or_else(|| text::want_duration(key))
}

/// A base URL, given back with no trailing slash.
pub fn url(value: &str, key: &str) -> Result<String, String> {
    let is_stray = |c: char| c.is_whitespace() || "?#".contains(c);
    let is_host = |c: char| c.is_alphanumeric() || c == '[';
    match value.split_once("://").map(|(scheme, rest)| (scheme.to_ascii_lowercase(), rest)) {
        Some((scheme, rest))
            if matches!(&*scheme, "http" | "https") && rest.starts_with(is_host) && !rest.contains(is_stray) =>
        {
            Ok(format!("{scheme}://{}", rest.trim_end_matches('/')))
        }
        _ => Err(text::want_url(key)),
    }
}
