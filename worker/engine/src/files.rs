//! Opening a file that an agent may be changing.

use std::fs::File;
use std::io;
use std::path::Path;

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
