//! A turn's images: those that its answer embeds, and those that its agent generates.

use std::collections::HashSet;
use std::io::Read;
use std::path::{Path, PathBuf};

use agentbot_model::text::{server as say, task};
use agentbot_model::{ChannelKind, Tone, View};
use agentbot_store::{Payload, Purpose, Turn};
use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::Url;
use sha2::{Digest, Sha256};

use super::Letter;
use crate::db::Tx;
use crate::error::Result;
use crate::files::{self, LARGEST_IMAGE};

const MOST_IMAGES: usize = 10;
/// Bounds the files that one answer has read while the store waits.
const MOST_READ: usize = 3 * MOST_IMAGES;

/// Sends the images in `folder` that `answer` embeds, as they are now. Any other stays a link or text.
pub fn post_embedded(tx: &mut Tx, turn: &Turn, folder: &Path, answer: &str) -> Result<()> {
    let Some(folder) = dunce::canonicalize(folder).ok().filter(|_| is_in_chat(turn)) else { return Ok(()) };
    let mut seen = HashSet::new();
    let addresses = agentbot_channels::embedded_images(answer);
    let paths = addresses.iter().filter_map(|address| resolve(&folder, address));
    for path in paths.filter(|path| seen.insert(path.clone())).take(MOST_READ) {
        let Ok(name) = path.strip_prefix(&folder) else { continue };
        if let Some(bytes) = read(tx, &path) {
            post(tx, turn, name.display().to_string(), &bytes)?;
        }
    }
    Ok(())
}

pub fn post_generated(tx: &mut Tx, turn: &Turn, base64: Option<String>, saved: Option<PathBuf>) -> Result<()> {
    if !is_in_chat(turn) {
        return Ok(());
    }
    let given = base64.and_then(|text| BASE64_STANDARD.decode(text).ok());
    match given.or_else(|| read(tx, &dunce::canonicalize(saved?).ok()?)) {
        Some(bytes) => post(tx, turn, say::generated_image(), &bytes),
        None => tell(tx, turn, "unreadable", say::image_unreadable()),
    }
}

pub fn has_images(tx: &Tx, turn: &Turn) -> Result<bool> {
    Ok(count(tx, turn)? > 0)
}

fn is_in_chat(turn: &Turn) -> bool {
    turn.address.conversation.channel != ChannelKind::Terminal
}

fn count(tx: &Tx, turn: &Turn) -> Result<usize> {
    let items = tx.store.items_from(None, Some(turn.id))?;
    Ok(items.iter().filter(|item| matches!(item.payload, Payload::File { image: true, .. })).count())
}

/// The file that an address names as a path or as a URL, with its links resolved.
fn resolve(folder: &Path, address: &str) -> Option<PathBuf> {
    // On Windows, merely looking at a path on another computer would log in to it.
    let real = |path: PathBuf| {
        (path.components().next() == folder.components().next()).then(|| dunce::canonicalize(path).ok())?
    };
    real(folder.join(address)).or_else(|| {
        let url = Url::from_directory_path(folder).ok()?.join(address).ok().filter(|url| url.scheme() == "file")?;
        real(url.to_file_path().ok()?)
    })
}

/// `None` unless it is an image that may be sent unasked. One that is too large is cut just past the limit.
fn read(tx: &Tx, path: &Path) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    files::open_regular(path).ok()??.take(LARGEST_IMAGE + 1).read_to_end(&mut bytes).ok()?;
    (files::image_type(&bytes).is_some() && !files::needs_a_click(tx.setting, path, &bytes)).then_some(bytes)
}

fn post(tx: &mut Tx, turn: &Turn, name: String, bytes: &[u8]) -> Result<()> {
    if bytes.len() as u64 > LARGEST_IMAGE {
        return tell(tx, turn, &name, task::file_too_large(&name, LARGEST_IMAGE / 1024 / 1024));
    }
    // By content, since an answer may embed a copy of an image that was generated.
    let digest: String = Sha256::digest(bytes).iter().take(12).map(|byte| format!("{byte:02x}")).collect();
    let key = format!("image-{}-{digest}", turn.id);
    if tx.store.item(&key)?.is_some() {
        return Ok(());
    }
    if count(tx, turn)? >= MOST_IMAGES {
        return tell(tx, turn, "many", say::too_many_images(MOST_IMAGES));
    }
    match super::keep_copy(tx, &key, bytes) {
        Ok(copy) => {
            let payload = Payload::File { to: turn.address.clone(), name, copy, image: true };
            super::enqueue(tx, &turn.address.conversation, key, payload, |item| item.turn = Some(turn.id))
        }
        Err(failure) => tell(tx, turn, &name, say::file_refused(&name, failure.message)),
    }
}

fn tell(tx: &mut Tx, turn: &Turn, what: &str, text: String) -> Result<()> {
    // The last colon keeps a file's name from ending the key, where it could pass for that of a part.
    let (key, view) = (format!("no-image:{}:{what}:", turn.id), View::text(text).tone(Tone::Warning));
    super::post_to_chat(tx, Letter::about(turn, key, Purpose::Notice, view))
}
