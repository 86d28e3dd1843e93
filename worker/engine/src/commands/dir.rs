//! Browsing folders by tapping.

use std::path::{Path, PathBuf};

use agentbot_model::command::{Folder, NewTask};
use agentbot_model::control::{Data, Directory, DirectoryEntry, Reply};
use agentbot_model::text::{command as common, task as say};
use agentbot_model::{Block, Button, ChannelKind, Command, Failure, Invocation, View, headline};

use super::pages::Page;
use super::{Asker, file, new, sessions, show_with};
use crate::db::Tx;
use crate::error::Result;

const PAGE: usize = 30;
const MOST_ENTRIES: usize = 100_000;

pub fn run(tx: &Tx, asker: &Asker, path: Option<String>, page: usize) -> Result<Reply> {
    let folder = new::existing_folder(&asker.file(tx, path.as_deref().unwrap_or("."))?)?;
    file::must_be_in_reach(tx, asker, &folder)?;
    let names = read(&folder).map_err(|error| Failure::user(say::unreadable(folder.display(), error)))?;
    let page = Page::of(names.len(), PAGE, page);
    let entries = page.cut(names).map(|(is_directory, name)| {
        let size = folder.join(&name).metadata().ok().filter(|_| !is_directory).map(|file| file.len());
        DirectoryEntry { name, is_directory, size }
    });
    let listing =
        Directory { entries: entries.collect(), directory: folder, page: page.number, total_pages: page.total };

    let view = View::titled(common::folder()).with(Block::Text(listing.directory.display().to_string()));
    let view = view.extend(listing.entries.is_empty().then(|| Block::Note(say::folder_is_empty())));
    let view = if asker.conversation.channel == ChannelKind::Terminal {
        view.extend((!listing.entries.is_empty()).then(|| table(&listing)))
    } else {
        view.extend(buttons(&listing))
    };
    Ok(show_with(view.extend(page.footer(|page| browse(&listing.directory, page))), Data::Directory(listing)))
}

/// Folders first, and in each kind the hidden ones last.
fn read(folder: &Path) -> std::io::Result<Vec<(bool, String)>> {
    let entries = std::fs::read_dir(folder)?.flatten().take(MOST_ENTRIES).map(|entry| {
        let is_folder =
            entry.file_type().is_ok_and(|kind| kind.is_dir() || (kind.is_symlink() && entry.path().is_dir()));
        (is_folder, entry.file_name().to_string_lossy().into_owned())
    });
    let mut entries: Vec<_> = entries.collect();
    entries.sort_by_cached_key(|(is_folder, name)| (!is_folder, name.starts_with('.'), name.to_lowercase()));
    Ok(entries)
}

fn browse(folder: &Path, page: usize) -> Invocation {
    Command::Dir { path: Some(folder.display().to_string()), page }.into()
}

fn buttons(listing: &Directory) -> Vec<Block> {
    let folder: &PathBuf = &listing.directory;
    let entries = listing.entries.iter().map(|entry| {
        let (path, name) = (folder.join(&entry.name), headline(&entry.name, 60));
        match entry.is_directory {
            true => Button::plain(format!("📁 {name}"), browse(&path, 1)),
            false => Button::plain(
                format!("📄 {name}"),
                Command::File { path: path.display().to_string(), confirmed: false },
            ),
        }
    });
    let up = folder.parent().map(|parent| Button::plain(say::folder_up(), browse(parent, 1)));
    let start =
        sessions::start_buttons(NewTask { folder: Folder::Dir(folder.display().to_string()), ..NewTask::default() });
    let rows = [up.into_iter().chain(start).collect::<Vec<_>>(), entries.collect()];
    rows.into_iter().filter(|row| !row.is_empty()).map(Block::Buttons).collect()
}

fn table(listing: &Directory) -> Block {
    let rows = listing.entries.iter().map(|entry| {
        let slash = if entry.is_directory { "/" } else { "" };
        vec![format!("{}{slash}", entry.name), entry.size.map(|size| size.to_string()).unwrap_or_default()]
    });
    Block::Table { header: vec![common::name(), common::bytes()], rows: rows.collect() }
}
