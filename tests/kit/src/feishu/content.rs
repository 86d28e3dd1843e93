//! A message's content: checked, and read as a person would see it.

use std::time::Instant;

use serde_json::Value;

use super::api::{Error, Outcome, require};
use super::form::Layout;
use super::markdown::{self, Tables};
use super::{File, Rules, card};
use crate::server::{array, string};

/// A message as it was sent, or as one update left it.
#[derive(Clone, Debug)]
pub struct Version {
    /// `text`, `post`, `interactive` and so on.
    pub msg_type: String,
    pub content: Value,
    /// What a person sees with every panel open, less the controls. Each block has a line, formatting is gone,
    /// entities are decoded, and a table's cells are joined by ` | `.
    pub text: String,
    pub buttons: Vec<Button>,
    /// Where its links lead.
    pub links: Vec<String>,
    /// Whom it notifies.
    pub mentions: Vec<String>,
    /// What a file or image message carries.
    pub file: Option<File>,
    pub at: Instant,
    pub(super) forms: Vec<Layout>,
    /// The places of the messages that are merged in it.
    pub(super) forwarded: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Button {
    pub label: String,
    /// What a click sends back, or null.
    pub value: Value,
    pub disabled: bool,
}

impl Version {
    pub(super) fn new(msg_type: &str, content: Value) -> Version {
        let (text, buttons, links, mentions, file, forms, forwarded) = Default::default();
        Version {
            msg_type: msg_type.into(),
            content,
            text,
            buttons,
            links,
            mentions,
            file,
            forms,
            forwarded,
            at: Instant::now(),
        }
    }

    pub(super) fn add_line(&mut self, line: &str) {
        if !self.text.is_empty() && !line.is_empty() {
            self.text.push('\n');
        }
        self.text.push_str(line);
    }
}

pub(super) fn check(msg_type: &str, content: Value, rules: &Rules) -> Outcome<Version> {
    let mut version = Version::new(msg_type, content.clone());
    match msg_type {
        "text" => {
            let text = string(&content["text"]);
            require(!text.is_empty(), 230001, "text is missing")?;
            version.mentions = markdown::mentions(text);
            version.text = text.into();
        }
        "post" => post(&content, &mut version)?,
        "interactive" => card::check(&content, rules, &mut version)?,
        _ => return Err(Error::refused(230001, format!("msg_type {msg_type:?} is invalid"))),
    }
    Ok(version)
}

fn post(content: &Value, version: &mut Version) -> Outcome<()> {
    let post = ["zh_cn", "en_us"].iter().find_map(|locale| content.get(locale)).unwrap_or(&Value::Null);
    let lines = array(&post["content"]);
    require(!lines.is_empty() && lines.iter().all(Value::is_array), 230001, "a post needs a locale and lines")?;
    version.add_line(string(&post["title"]));
    for nodes in lines {
        let line = array(nodes).iter().map(|node| post_node(node, version)).collect::<Outcome<String>>()?;
        version.add_line(&line);
    }
    require(version.links.iter().all(|link| link.starts_with("http")), 230001, "href is not http or https")
}

fn post_node(node: &Value, version: &mut Version) -> Outcome<String> {
    let text = string(&node["text"]);
    match string(&node["tag"]) {
        "text" | "code_block" | "hr" => {}
        "a" => version.links.push(string(&node["href"]).into()),
        "at" => version.mentions.push(string(&node["user_id"]).into()),
        "md" => {
            let seen = markdown::read(text, Tables::Blank);
            require(seen.images.is_empty(), 230001, "the image key is invalid")?;
            version.links.extend(seen.links);
            version.mentions.extend(seen.mentions);
            return Ok(seen.text);
        }
        tag => return Err(Error::refused(230001, format!("the tag {tag:?} is invalid in a post"))),
    }
    Ok(text.into())
}
