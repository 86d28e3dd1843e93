//! File modes, socket names and the per-user folder on Unix.

use std::ffi::OsString;
use std::fs::{self, DirBuilder, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};

use agentbot_model::Failure;
use agentbot_model::text::config as text;
use atomic_write_file::unix::OpenOptionsExt as _;
use atomic_write_file::{AtomicWriteFile, OpenOptions};

use crate::{Environment, files};

pub const HOME_VARIABLE: &str = "HOME";
/// The room in `sun_path` on macOS, which has the least.
const LONGEST_SOCKET: usize = 103;
const GROUP_AND_OTHERS: u32 = 0o077;
const STICKY: u32 = 0o1000;

pub fn variable_name(name: OsString) -> OsString {
    name
}

/// The locale that is set outside the environment, as only macOS has it.
pub fn desktop_locale() -> Option<String> {
    cfg!(target_os = "macos").then(sys_locale::get_locale).flatten()
}

/// The one spelling of a folder, the same before and after it is made.
pub fn real_path(path: &Path) -> io::Result<PathBuf> {
    let mut real = PathBuf::new();
    for part in std::path::absolute(path)?.components() {
        if part == Component::ParentDir {
            real.pop();
        } else {
            real.push(part);
            real = real.canonicalize().unwrap_or(real);
        }
    }
    Ok(real)
}

/// Where an administrator keeps programs' settings.
pub fn managed_settings(_env: &Environment) -> Option<PathBuf> {
    Some(if cfg!(target_os = "macos") { "/Library/Application Support" } else { "/etc" }.into())
}

pub fn create_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Closes a file or folder to other users, unless it is someone else's or is shared on purpose.
pub fn tighten(path: &Path) -> io::Result<()> {
    let found = fs::metadata(path)?;
    if found.uid() != user() || found.mode() & GROUP_AND_OTHERS == 0 || found.mode() & STICKY != 0 {
        return Ok(());
    }
    fs::set_permissions(path, Permissions::from_mode(found.mode() & 0o700))
}

pub fn replace_privately(path: &Path) -> io::Result<AtomicWriteFile> {
    OpenOptions::new().preserve_mode(false).mode(0o600).open(path)
}

/// A folder that all of this user's profiles share. No variable moves it, so every process finds it.
pub fn user_folder() -> Result<PathBuf, Failure> {
    verified_private(format!("/tmp/agentbot-{}", user()).into())
}

pub fn socket(data: &Path, name: &str) -> Result<PathBuf, Failure> {
    let near = data.join(format!("{name}.sock"));
    if near.as_os_str().len() <= LONGEST_SOCKET {
        return Ok(near);
    }
    Ok(user_folder()?.join(files::digest(near.as_os_str().as_encoded_bytes()) + ".sock"))
}

/// Anyone can take a name in `/tmp` first, so what is there is checked and never adopted.
pub fn verified_private(folder: PathBuf) -> Result<PathBuf, Failure> {
    let made = create_folder(&folder);
    match fs::symlink_metadata(&folder) {
        Ok(found) if found.is_dir() && found.uid() == user() && found.mode() & GROUP_AND_OTHERS == 0 => Ok(folder),
        Ok(_) => Err(Failure::system(text::not_private(folder.display())).hint(text::remove_folder())),
        Err(error) => Err(files::cannot_write(&folder, made.err().unwrap_or(error))),
    }
}

/// The program and arguments that run a line in the user's own shell.
pub fn shell(env: &Environment, line: &str) -> (PathBuf, Vec<String>) {
    (env.first_of(&["SHELL"]).unwrap_or("/bin/sh").into(), vec!["-c".into(), line.into()])
}

/// The line with which the user's shell runs a program with exactly these arguments.
pub fn shell_line(words: &[String]) -> String {
    // Only a NUL is refused, and no argument of a process holds one.
    shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default()
}

fn user() -> u32 {
    rustix::process::geteuid().as_raw()
}
