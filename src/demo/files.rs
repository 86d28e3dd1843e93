//! The demo agent's file tools. Each reads a bounded amount.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use agentbot_model::text::demo as text;

const MOST_NAMES: usize = 200;
const MOST_BYTES: u64 = 16 * 1024;

/// Where a path really leads, though its last parts need not exist, so that an approval names the true file.
pub fn resolve(path: &Path) -> io::Result<PathBuf> {
    match (path.canonicalize(), path.parent(), path.file_name()) {
        (Err(error), Some(parent), Some(name)) if error.kind() == io::ErrorKind::NotFound && !path.is_symlink() => {
            Ok(resolve(parent)?.join(name))
        }
        (resolved, ..) => resolved,
    }
}

/// The first names in order, and how many more there are.
pub fn list(folder: &Path) -> io::Result<(Vec<String>, usize)> {
    let name = |entry: fs::DirEntry| {
        format!("{}{}", entry.file_name().to_string_lossy(), if entry.path().is_dir() { "/" } else { "" })
    };
    let mut names = fs::read_dir(folder)?.map(|entry| entry.map(name)).collect::<io::Result<Vec<_>>>()?;
    names.sort();
    let more = names.split_off(names.len().min(MOST_NAMES)).len();
    Ok((names, more))
}

/// The file's beginning, and whether there is more.
pub fn read(file: &Path) -> io::Result<(String, bool)> {
    let metadata = fs::metadata(file)?;
    let mut bytes = Vec::new();
    // Opening a pipe or a device could block every session.
    if metadata.is_file() {
        File::open(file)?.take(MOST_BYTES).read_to_end(&mut bytes)?;
    }
    if !metadata.is_file() || bytes.contains(&0) {
        return Err(io::Error::other(text::not_text()));
    }
    Ok((String::from_utf8_lossy(&bytes).into_owned(), metadata.len() > MOST_BYTES))
}

/// What a write would replace. It must fit in the diff that the person approves.
pub fn replaceable(file: &Path) -> io::Result<Option<String>> {
    match read(file) {
        Ok((whole, false)) => Ok(Some(whole)),
        Ok((_, true)) => Err(io::Error::other(text::too_long_to_replace())),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
    }
}

pub fn write(file: &Path, content: &str) -> io::Result<()> {
    file.parent().map(fs::create_dir_all).transpose()?;
    fs::write(file, content)
}
