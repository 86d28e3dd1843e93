//! Opening a file that an agent may be changing, and whether it may leave the computer.

use std::fs::File;
use std::io;
use std::path::Path;

use crate::worker::Setting;

pub const LARGEST_IMAGE: u64 = 10 * 1024 * 1024;
const IMAGE_TYPES: [(&[u8], &str); 4] =
    [(b"\x89PNG", "image/png"), (b"\xff\xd8\xff", "image/jpeg"), (b"GIF8", "image/gif"), (b"RIFF", "image/webp")];

pub fn image_type(bytes: &[u8]) -> Option<&'static str> {
    // Sound and video begin as WebP does.
    if bytes.starts_with(b"RIFF") && bytes.get(8..12) != Some(b"WEBP") {
        return None;
    }
    IMAGE_TYPES.iter().find(|(magic, _)| bytes.starts_with(magic)).map(|&(_, mime)| mime)
}

/// `None` for anything but a regular file. It follows no link in the last name, and a pipe cannot block it.
pub fn open_regular(path: &Path) -> io::Result<Option<File>> {
    if !path.symlink_metadata()?.is_file() {
        return Ok(None);
    }
    let mut options = File::options();
    #[cfg(unix)]
    {
        use rustix::fs::OFlags;
        std::os::unix::fs::OpenOptionsExt::custom_flags(
            &mut options,
            (OFlags::NOFOLLOW | OFlags::NONBLOCK).bits().cast_signed(),
        );
    }
    let file = options.read(true).open(path)?;
    Ok(file.metadata()?.is_file().then_some(file))
}

/// Whether only the owner's click may send a file. `path` must have had its links resolved.
pub fn needs_a_click(setting: &Setting, path: &Path, bytes: &[u8]) -> bool {
    setting.config.protects(&setting.profile, path) || setting.config.secrets.occur_in(&String::from_utf8_lossy(bytes))
}
