//! Rich text, which Feishu calls a post, as text that is close to Markdown.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::Error;

use super::content::{Content, Media};
use crate::markdown::{backticks, fenced};

#[derive(Deserialize)]
struct Post {
    title: Option<String>,
    content: Option<Vec<Vec<Node>>>,
    content_v2: Option<Vec<Vec<Node>>>,
    files: Option<Vec<Media>>,
}

#[derive(Deserialize)]
struct Node {
    tag: String,
    text: Option<String>,
    style: Option<Vec<String>>,
    href: Option<String>,
    user_id: Option<String>,
    user_name: Option<String>,
    emoji_type: Option<String>,
    language: Option<String>,
    #[serde(flatten)]
    media: Media,
}

impl Post {
    fn lines(&self) -> Option<&Vec<Vec<Node>>> {
        self.content_v2.as_ref().filter(|lines| !lines.is_empty()).or(self.content.as_ref())
    }
}

pub fn read(body: &str, content: &mut Content) -> serde_json::Result<()> {
    let mut post: Post = serde_json::from_str(body)?;
    if post.lines().is_none() && post.title.is_none() {
        let locales: BTreeMap<String, Post> = serde_json::from_str(body)?;
        let written = locales.into_values().find(|post| post.lines().is_some_and(|lines| !lines.is_empty()));
        post = written.ok_or_else(|| Error::missing_field("content"))?;
    }
    let title = post.title.as_deref().unwrap_or_default();
    content.push(title);
    for (index, line) in post.lines().into_iter().flatten().enumerate() {
        if (index > 0 || !title.is_empty()) && !is_only_media(line) {
            content.push("\n");
        }
        for (index, node) in line.iter().enumerate() {
            node.read(content);
            if node.is_block() && index + 1 < line.len() {
                content.push("\n");
            }
        }
    }
    post.files.iter().flatten().for_each(|file| content.attach("file", file));
    content.text = content.text.trim_start_matches('\n').to_owned();
    Ok(())
}

fn is_only_media(line: &[Node]) -> bool {
    !line.is_empty() && line.iter().all(|node| matches!(node.tag.as_str(), "img" | "media"))
}

impl Node {
    fn is_block(&self) -> bool {
        matches!(self.tag.as_str(), "code_block" | "hr")
    }

    fn read(&self, content: &mut Content) {
        if self.is_block() && !content.text.ends_with('\n') {
            content.push("\n");
        }
        let text = self.text.as_deref().unwrap_or_default();
        match self.tag.as_str() {
            "text" => content.push(&self.styled(text)),
            "a" => content.push(&link(text, self.href.as_deref().unwrap_or_default())),
            "at" => content.mention(self.user_id.as_deref().unwrap_or_default(), self.user_name.as_deref()),
            "emotion" => content.push(&format!(":{}:", self.emoji_type.as_deref().unwrap_or_default())),
            "code_block" => content.push(&fenced(&self.language.as_deref().unwrap_or_default().to_lowercase(), text)),
            "hr" => content.push("---"),
            "img" | "media" => content.attach(&self.tag, &self.media),
            "md" => markdown(text, content),
            other if text.is_empty() => content.leave_unread(other),
            _ => content.push(text),
        }
    }

    /// Keeps the styles that change the meaning. Bold and italics come along with pasted code and commands.
    fn styled(&self, text: &str) -> String {
        let has = |style| self.style.iter().flatten().any(|name| name == style) && !text.trim().is_empty();
        if has("codeInline") {
            let (ticks, pad) = (backticks(text, 1), if text.contains('`') { " " } else { "" });
            format!("{ticks}{pad}{text}{pad}{ticks}")
        } else if has("lineThrough") {
            format!("~~{text}~~")
        } else {
            text.to_owned()
        }
    }
}

fn link(label: &str, href: &str) -> String {
    // The client makes links of typed addresses, and of names such as `main.rs`.
    let typed = ["", "http://", "https://", "mailto:"].iter().any(|scheme| href.strip_prefix(scheme) == Some(label));
    match (label, href) {
        _ if typed => label.to_owned(),
        ("", only) | (only, "") => only.to_owned(),
        _ => format!("[{label}]({href})"),
    }
}

/// In a Markdown node a mention may be a tag, and an image is named by its key.
fn markdown(text: &str, content: &mut Content) {
    const TAG: &str = "<at user_id=\"";
    let targets = text.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
    // A path such as `img_1.png` is no key.
    for key in targets.filter(|target| target.starts_with("img_") && !target.contains(['.', '/', ' '])) {
        content.attach("img", &Media::image(key));
    }
    let mut pieces = text.split(TAG);
    content.push_with_mentions(pieces.next().unwrap_or_default());
    for piece in pieces {
        let tag = piece.split_once("</at>").and_then(|(tag, rest)| Some((tag.split_once("\">")?, rest)));
        match tag.filter(|((id, _), _)| content.knows(id)) {
            Some(((id, name), rest)) => {
                content.mention(id, Some(name));
                content.push_with_mentions(rest);
            }
            None => content.push_with_mentions(&[TAG, piece].concat()),
        }
    }
}
