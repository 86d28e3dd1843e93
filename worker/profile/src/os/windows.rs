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

/// The program and arguments that run a line in the user's own shell.
pub fn shell(_env: &Environment, line: &str) -> (PathBuf, Vec<String>) {
    // PowerShell would turn every program's failure into code 1.
    let script = format!("{line}\nif (-not $?) {{ if ($LASTEXITCODE) {{ exit $LASTEXITCODE }}; exit 1 }}");
    ("powershell.exe".into(), vec!["-NoLogo".into(), "-Command".into(), script])
}

/// The line with which the user's shell runs a program with exactly these arguments.
pub fn shell_line(words: &[String]) -> String {
    // PowerShell takes curly quotes for plain ones.
    let escaped = |word: &str| {
        ["'", "‘", "’", "‚", "‛"].iter().fold(word.to_owned(), |word, quote| word.replace(quote, &quote.repeat(2)))
    };
    words.iter().fold("&".into(), |line, word| format!("{line} '{}'", escaped(word)))
}
