//! Reading and writing a profile's small files.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use agentbot_model::Failure;
use agentbot_model::text::config as text;
use atomic_write_file::AtomicWriteFile;
use sha2::{Digest, Sha256};

use crate::os;

const LARGEST_MIB: usize = 1;

/// A settings file's text, with plain line ends and no byte-order mark. A missing file is empty.
pub fn read(path: &Path) -> Result<String, Failure> {
    read_verbatim(path).map(|content| normalized(&content))
}

pub fn normalized(content: &str) -> String {
    content.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n")
}

pub fn read_verbatim(path: &Path) -> Result<String, Failure> {
    let largest = LARGEST_MIB << 20;
    let mut bytes = Vec::new();
    match File::open(path).and_then(|file| file.take(largest as u64 + 1).read_to_end(&mut bytes)) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(cannot_read(path, error)),
        Ok(length) if length > largest => return Err(Failure::user(text::too_large(path.display(), LARGEST_MIB))),
        _ => {}
    }
    let not_text = |offset| {
        let line = bytes.iter().take(offset).filter(|&&byte| byte == b'\n').count() + 1;
        fault(path, line, text::not_utf8())
    };
    let content = str::from_utf8(&bytes).map_err(|error| not_text(error.valid_up_to()))?;
    match content.find('\0') {
        Some(offset) => Err(not_text(offset)),
        None => Ok(content.to_owned()),
    }
}

/// Replaces a file in one step, for its owner's eyes only, unless it already holds `content`.
pub fn save(path: &Path, content: &str) -> Result<(), Failure> {
    if fs::read(path).is_ok_and(|saved| saved == content.as_bytes()) {
        return Ok(());
    }
    let saved = os::replace_privately(path).and_then(|mut file| {
        file.write_all(content.as_bytes())?;
        file.commit()
    });
    saved.map_err(|error| cannot_write(path, error))
}

/// Replaces a file of the user's in one step. It keeps its mode, and a link to it stays a link.
pub fn rewrite(path: &Path, content: &str) -> Result<(), Failure> {
    if path.symlink_metadata().is_err() {
        path.parent().into_iter().try_for_each(create_folder)?;
        return save(path, content);
    }
    let saved = path.canonicalize().and_then(|target| {
        // Replacing a file needs only the folder's permission, and would get round a read-only mode.
        File::options().write(true).open(&target)?;
        let mut file = AtomicWriteFile::open(target)?;
        file.write_all(content.as_bytes())?;
        file.commit()
    });
    saved.map_err(|error| cannot_write(path, error))
}

pub fn create_folder(path: &Path) -> Result<(), Failure> {
    os::create_folder(path).map_err(|error| cannot_write(path, error))
}

/// A short file name that stands for `bytes`.
pub fn digest(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().take(12).map(|byte| format!("{byte:02x}")).collect()
}

pub fn fault(path: &Path, line: usize, fault: String) -> Failure {
    Failure::user(text::at_line(path.display(), line, fault))
}

pub fn cannot_read(path: &Path, error: io::Error) -> Failure {
    Failure::user(text::cannot_read(path.display(), error))
}

pub fn cannot_write(path: &Path, error: io::Error) -> Failure {
    Failure::system(text::cannot_write(path.display(), error))
}
