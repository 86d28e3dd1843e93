//! Paths and pipe names on Windows, where a user's folders are private by inheritance.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fs, io};

use agentbot_model::Failure;
use agentbot_model::text::config as text;
use atomic_write_file::AtomicWriteFile;

use crate::{Environment, files};

pub const HOME_VARIABLE: &str = "USERPROFILE";

/// Names ignore case.
pub fn variable_name(name: OsString) -> OsString {
    name.to_ascii_uppercase()
}

pub fn desktop_locale() -> Option<String> {
    sys_locale::get_locale()
}

/// Not `canonicalize`: many programs refuse the verbatim paths that it gives.
pub fn real_path(path: &Path) -> io::Result<PathBuf> {
    Ok(std::path::absolute(path)?.components().collect())
}

/// Where an administrator keeps programs' settings.
pub fn managed_settings(env: &Environment) -> Option<PathBuf> {
    env.get_os("ProgramData").map(PathBuf::from)
}

pub fn create_folder(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path)
}

pub fn tighten(_path: &Path) -> io::Result<()> {
    Ok(())
}

pub fn replace_privately(path: &Path) -> io::Result<AtomicWriteFile> {
    AtomicWriteFile::open(path)
}

/// A folder that all of this user's profiles share. No variable moves it, so every process finds it.
pub fn user_folder() -> Result<PathBuf, Failure> {
    let known = directories::BaseDirs::new().ok_or_else(|| Failure::system(text::no_user_home()))?;
    let folder = known.data_local_dir().join("agentbot");
    files::create_folder(&folder)?;
    Ok(folder)
}

pub fn socket(data: &Path, name: &str) -> Result<PathBuf, Failure> {
    let profile = files::digest(data.to_string_lossy().to_lowercase().as_bytes());
    Ok(format!(r"\\.\pipe\agentbot-{profile}-{name}").into())
}
