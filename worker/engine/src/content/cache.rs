//! Downloaded attachments, each at `data/attachments/EVENT/HASH/NAME`.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use agentbot_channels::{Channel, Refusal, SendError};
use agentbot_model::text::content as say;
use agentbot_model::{Attachment, AttachmentKind, InboxId};
use agentbot_store::{Event, EventState};
use sha2::{Digest, Sha256};
use tokio::task::spawn_blocking;

use crate::db::Tx;
use crate::error::{Error, Result};
use crate::tasks;
use crate::worker::{Setting, Worker};

const LARGEST_FILE: u64 = 50_000_000;
const LARGEST_CACHE: u64 = 1_000_000_000;
const KEPT: Duration = Duration::from_secs(7 * 24 * 3600);
/// In bytes. File systems take 255.
const LONGEST_NAME: usize = 200;

fn root(setting: &Setting) -> PathBuf {
    setting.profile.data().join("attachments")
}

/// A file gets its name only once it is whole, so one that an earlier worker finished is not fetched again.
pub async fn download(
    setting: &Setting,
    channel: &dyn Channel,
    event: InboxId,
    what: &Attachment,
) -> std::result::Result<PathBuf, SendError> {
    let hash: String = Sha256::digest(&what.key).iter().take(6).map(|byte| format!("{byte:02x}")).collect();
    let folder = root(setting).join(event.to_string()).join(hash);
    if let Some(whole) = children(&folder).next() {
        return Ok(whole);
    }
    let not_saved = |error| SendError { refusal: Refusal::Permanent, cause: say::not_saved(error) };
    let part = folder.with_extension("part");
    let mut file = fs::create_dir_all(&folder).and_then(|()| File::create(&part)).map_err(not_saved)?;
    if let Err(error) = channel.download(what, LARGEST_FILE, &mut file).await {
        drop(file);
        let _ = fs::remove_file(&part);
        return Err(error);
    }
    let path = folder.join(name(what, &part));
    let keep = move || file.sync_data().and_then(|()| fs::rename(part, &path)).map(|()| path);
    spawn_blocking(keep).await.unwrap_or_else(|panic| Err(io::Error::other(panic))).map_err(not_saved)
}

fn name(what: &Attachment, content: &Path) -> String {
    what.name.as_deref().and_then(safe_name).unwrap_or_else(|| match (tasks::sniff_image(content), what.kind) {
        (Some(mime), _) => mime.replace('/', "."),
        (None, AttachmentKind::Video) => "video.mp4".into(),
        (None, _) => "attachment".into(),
    })
}

/// One name that every system takes, as close to the given one as can be.
fn safe_name(given: &str) -> Option<String> {
    let is_unsafe = |c: char| c.is_control() || "/\\:*?\"<>|\u{2028}\u{2029}".contains(c);
    let name = given.replace(is_unsafe, "_");
    let name = name.trim().trim_end_matches(['.', ' ']);
    // The end says what kind of file it is.
    let name = &name[name.ceil_char_boundary(name.len().saturating_sub(LONGEST_NAME))..];
    let stem = name.split('.').next().unwrap_or_default().to_ascii_uppercase();
    let is_device =
        matches!(stem.trim_end_matches(|c: char| c.is_ascii_digit()), "CON" | "PRN" | "AUX" | "NUL" | "COM" | "LPT");
    (!name.is_empty()).then(|| if is_device { format!("_{name}") } else { name.to_owned() })
}

struct Entry {
    event: InboxId,
    folder: PathBuf,
    size: u64,
    changed: SystemTime,
}

/// Deletes what is too old, then the oldest until the rest fits, but nothing that a prompt still needs.
pub async fn tidy(worker: &Worker) -> Result<()> {
    let root = root(&worker.setting);
    let mut entries: Vec<_> =
        spawn_blocking(move || children(&root).filter_map(entry).collect()).await.map_err(Error::bug)?;
    entries.sort_by_key(|entry: &Entry| entry.changed);
    let mut size: u64 = entries.iter().map(|entry| entry.size).sum();
    let oldest_kept = SystemTime::now() - KEPT;
    let must_go = move |entry: &Entry, size| size > LARGEST_CACHE || entry.changed < oldest_kept;
    if !entries.first().is_some_and(|oldest| must_go(oldest, size)) {
        return Ok(());
    }
    let events = entries.iter().map(|entry| entry.event).collect();
    let needed = worker.db.run("read", move |tx| needed(tx, events)).await?;
    let delete = move || {
        for entry in entries.iter().filter(|entry| !needed.contains(&entry.event)) {
            if must_go(entry, size) && fs::remove_dir_all(&entry.folder).is_ok() {
                size -= entry.size;
            }
        }
    };
    spawn_blocking(delete).await.map_err(Error::bug)
}

fn needed(tx: &Tx, events: Vec<InboxId>) -> Result<HashSet<InboxId>> {
    let mut needed = HashSet::new();
    for id in events {
        let state = tx.store.find::<Event>(id)?.map(|event| event.state);
        if matches!(state, Some(EventState::Pending | EventState::Waiting | EventState::Released | EventState::Doubted))
        {
            needed.insert(id);
        }
    }
    for work in tx.store.tasks()?.into_iter().map(|task| task.work) {
        let runs = work.run.iter().chain(&work.failed).flat_map(|run| run.prompts.iter().chain(&run.steering));
        needed.extend(runs.chain(&work.queue).chain(&work.held).flat_map(|prompt| prompt.events()));
    }
    Ok(needed)
}

fn entry(folder: PathBuf) -> Option<Entry> {
    let event = InboxId(folder.file_name()?.to_str()?.parse().ok()?);
    let paths = children(&folder).flat_map(|child| children(&child).chain([child]));
    let size = paths.filter_map(|path| path.symlink_metadata().ok()).map(|file| file.len()).sum();
    Some(Entry { event, size, changed: folder.metadata().and_then(|folder| folder.modified()).ok()?, folder })
}

fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|child| child.path())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_stays_one_name() {
        let names = ["季度 报告（终）.pdf", "../../.env", "C:\\a\nb", "nul.txt", "..", " "].map(safe_name);
        let safe = ["季度 报告（终）.pdf", ".._.._.env", "C__a_b", "_nul.txt", "", ""];
        assert_eq!(names.map(Option::unwrap_or_default), safe);
        assert_eq!(safe_name(&format!("{}.pdf", "汉".repeat(99))), Some(format!("{}.pdf", "汉".repeat(65))));
    }
}
