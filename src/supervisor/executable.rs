//! The supervisor's own version, which stays available when the installed file is replaced or deleted.

use std::fs::{self, File};
use std::io::{self, Seek};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use agentbot_profile::Profile;

pub struct Executable {
    installed: PathBuf,
    /// Keeps the contents readable whatever happens to the path.
    file: File,
    copy: PathBuf,
    copied: bool,
}

impl Executable {
    pub fn current(profile: &Profile) -> io::Result<Self> {
        let installed = std::env::current_exe()?;
        let copy = profile.data().join("bin").join(format!("agentbot{}", std::env::consts::EXE_SUFFIX));
        Ok(Self { file: File::open(&installed)?, installed, copy, copied: false })
    }

    /// What a restart runs.
    pub fn installed(&self) -> &Path {
        &self.installed
    }

    /// A path that runs this very version. On a full disk, whatever is installed is better than nothing.
    pub fn own_version(&mut self) -> PathBuf {
        if stamp(fs::metadata(&self.installed)) == stamp(self.file.metadata()) {
            return self.installed.clone();
        }
        if !(self.copied && self.copy.exists())
            && let Err(error) = self.make_copy()
        {
            tracing::warn!("cannot copy this version to {}: {error}", self.copy.display());
            return self.installed.clone();
        }
        self.copied = true;
        self.copy.clone()
    }

    fn make_copy(&mut self) -> io::Result<()> {
        if let Some(folder) = self.copy.parent() {
            fs::create_dir_all(folder)?;
            super::os::make_private(folder)?;
        }
        // Keepers may be running an earlier copy, which cannot be written to.
        let unfinished = self.copy.with_extension("part");
        self.file.rewind()?;
        io::copy(&mut self.file, &mut File::create(&unfinished)?)?;
        fs::set_permissions(&unfinished, self.file.metadata()?.permissions())?;
        fs::rename(unfinished, &self.copy)
    }
}

fn stamp(metadata: io::Result<fs::Metadata>) -> Option<(u64, SystemTime)> {
    metadata.and_then(|metadata| Ok((metadata.len(), metadata.modified()?))).ok()
}
