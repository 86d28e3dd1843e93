//! Tests on real files, through the public interface.

mod config;
mod dotenv;
mod group_names;
mod launch;
mod logs;
mod profile;
mod save;

use std::fs;
use std::path::{Path, PathBuf};

use secrecy::ExposeSecret;

use crate::{Config, Environment, Profile, os};

const SECRET: &str = "s3cret-of-the-app";
const CREDENTIALS: &str = "FEISHU_APP_ID=cli_a\nFEISHU_APP_SECRET=s3cret-of-the-app\n";

/// A user's home, with the default profile in it and `bin` as the whole PATH.
struct User {
    home: PathBuf,
    variables: Vec<(String, String)>,
    _folder: tempfile::TempDir,
}

impl User {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let home = os::real_path(folder.path()).unwrap();
        let (path, own) = (home.join("bin").display().to_string(), home.display().to_string());
        let user = Self { home, variables: Vec::new(), _folder: folder };
        user.var(os::HOME_VARIABLE, &own).var("PATH", &path).var("LANG", "C")
    }

    fn var(mut self, name: &str, value: &str) -> Self {
        self.variables.push((name.into(), value.into()));
        self
    }

    fn write(&self, path: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.home.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    fn config(&self, content: impl AsRef<[u8]>) -> &Self {
        self.write(".agent-bot/config.yaml", content)
    }

    fn dotenv(&self, content: impl AsRef<[u8]>) -> &Self {
        self.write(".agent-bot/.env", content)
    }

    fn env(&self) -> Environment {
        self.variables.iter().cloned().collect()
    }

    fn locate(&self, profile: Option<&str>, config: Option<&str>) -> Profile {
        Profile::locate(profile.map(Path::new), config.map(Path::new), self.env()).unwrap()
    }

    fn profile(&self) -> Profile {
        self.locate(None, None)
    }

    #[track_caller]
    fn load(&self) -> Config {
        self.profile().load().unwrap()
    }

    fn app_secret(&self) -> String {
        self.load().feishu.unwrap().app_secret.expose_secret().to_owned()
    }

    #[track_caller]
    fn fault(&self) -> String {
        self.shorten(self.profile().load().err().expect("it loads"))
    }

    fn warnings(&self) -> Vec<String> {
        self.load().warnings.iter().map(|warning| self.shorten(warning)).collect()
    }

    /// Without the default profile's folder, and with `~` for the home.
    fn shorten(&self, text: impl ToString) -> String {
        let text = text.to_string().replace(self.home.to_str().unwrap(), "~");
        text.replace(std::path::MAIN_SEPARATOR, "/").replace("~/.agent-bot/", "")
    }
}
