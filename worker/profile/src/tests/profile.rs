use std::fs;
use std::path::Path;

use super::{CREDENTIALS, SECRET, User};
use crate::{LogLevel, Profile};

#[test]
fn flags_win_over_variables_and_children_find_the_same_profile() {
    let (home, config) = (("AGENT_BOT_HOME", "~/机器 人"), ("AGENT_BOT_CONFIG", "~/c/bot.yaml"));
    let cases: [(&[_], _, _, _); 7] = [
        (&[], None, None, ["~/.agent-bot", "config.yaml"]),
        (&[home], None, None, ["~/机器 人", "~/机器 人/config.yaml"]),
        (&[config], None, None, ["~/c", "~/c/bot.yaml"]),
        (&[home, config], None, None, ["~/机器 人", "~/c/bot.yaml"]),
        (&[config], None, Some("~/d/x.yaml"), ["~/d", "~/d/x.yaml"]),
        (&[home, config], Some("~/p/"), None, ["~/p", "~/p/config.yaml"]),
        (&[], Some("~/p"), Some("~/d/x.yaml"), ["~/p", "~/d/x.yaml"]),
    ];
    for (variables, profile, config, expected) in cases {
        let user = variables.iter().fold(User::new(), |user, (name, value)| user.var(name, value));
        let found = user.locate(profile, config);
        for found in [child_of(&found, &user), found] {
            assert_eq!([found.home(), found.config_file()].map(|path| user.shorten(path.display())), expected);
        }
        assert_eq!(fs::read_dir(&user.home).unwrap().count(), 0);
    }
}

#[test]
fn a_relative_home_reaches_a_child_as_an_absolute_path() {
    let user = User::new().var("AGENT_BOT_HOME", "here/bot");
    let home = std::env::current_dir().unwrap().join("here/bot");
    assert_eq!(user.profile().args(), ["--config".as_ref(), home.join("config.yaml").as_os_str()]);
    assert_eq!(child_of(&user.profile(), &user).home(), home);
    assert_eq!(user.locate(None, Some("~/d/x.yaml")).home(), user.home.join("d"));
}

fn child_of(profile: &Profile, user: &User) -> Profile {
    let args = profile.args();
    let flag = |name: &str| args.chunks(2).find(|pair| pair[0] == name).map(|pair| Path::new(&pair[1]));
    Profile::locate(flag("--profile"), flag("--config"), user.env()).unwrap()
}

#[test]
fn a_named_profile_ignores_inherited_credentials() {
    let user = User::new().var("FEISHU_APP_ID", "cli_main").var("FEISHU_APP_SECRET", "main");
    user.write("p/config.yaml", "feishu:\n  appId: ${FEISHU_APP_ID}");
    let app = |profile: Profile| child_of(&profile, &user).load().unwrap().feishu.map(|feishu| feishu.app_id);
    assert_eq!(app(user.profile()).as_deref(), Some("cli_main"));
    assert_eq!(app(user.locate(Some("~/p"), None)), None);
    user.write("p/.env", CREDENTIALS);
    assert_eq!(app(user.locate(Some("~/p"), None)).as_deref(), Some("cli_a"));
}

#[test]
fn a_missing_file_that_was_named_is_an_error() {
    let user = User::new();
    let failure = user.locate(None, Some("~/confg.yaml")).load().err().unwrap();
    assert!(user.shorten(failure).starts_with("Cannot read ~/confg.yaml: "));
}

#[test]
fn the_server_falls_back_on_the_last_good_files() {
    let user = User::new();
    assert!(user.config("logging: 1").profile().load_for_server().is_err());
    let (_, broken) = user.config("logging: {level: warn}").dotenv(CREDENTIALS).profile().load_for_server().unwrap();
    assert_eq!(broken, None);

    for _ in 0..2 {
        let (config, broken) = user.config("\nlogging: 1").dotenv("").profile().load_for_server().unwrap();
        assert_eq!((config.log_level, &*config.feishu.unwrap().app_id), (LogLevel::Warn, "cli_a"));
        let broken = user.shorten(broken.unwrap());
        assert_eq!(broken, "config.yaml:2: `logging` must hold indented `key: value` lines.");
    }
    let (config, broken) = user.config("").dotenv(SECRET).profile().load_for_server().unwrap();
    assert!(config.feishu.is_some() && user.shorten(broken.unwrap()).starts_with(".env:1: "));

    let (config, broken) = user.config(" \n").dotenv(CREDENTIALS).profile().load_for_server().unwrap();
    assert_eq!(
        (config.log_level, user.shorten(broken.unwrap().message)),
        (LogLevel::Warn, "config.yaml is now empty or missing.".into())
    );
    assert_eq!(user.config("# The defaults will do.").profile().load_for_server().unwrap().1, None);
}

#[test]
fn two_profiles_cannot_share_an_app() {
    let (first, second) = (User::new(), User::new().var("TMPDIR", "/elsewhere"));
    let account = format!("cli_a of {}", first.home.display());
    let claim = first.profile().claim_app(&account).unwrap();
    let refusal = second.profile().claim_app(&account).unwrap_err();
    assert_eq!(first.shorten(refusal.message), "This app is already connected by the profile ~/.agent-bot.");
    second.profile().claim_app(&format!("{account}, another")).unwrap();

    let successor = std::thread::spawn(move || second.profile().claim_app(&account));
    drop(claim);
    successor.join().unwrap().unwrap();
}

#[cfg(unix)]
mod unix {
    use std::fs::Permissions;
    use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
    use std::os::unix::net::UnixListener;

    use super::*;
    use crate::os::verified_private;

    fn mode(path: &Path) -> u32 {
        fs::metadata(path).unwrap().mode() & 0o777
    }

    #[test]
    fn folders_and_secrets_are_private_and_an_unchanged_copy_is_not_rewritten() {
        let user = User::new();
        let profile = user.dotenv(CREDENTIALS).profile();
        profile.create_folders().unwrap();
        profile.load_for_server().unwrap();
        let modes = |paths: &[&str]| paths.iter().map(|path| mode(&profile.home().join(path))).collect::<Vec<_>>();
        assert_eq!(modes(&["", "data", "data/keepers", "data/last-good", "logs", "workspaces"]), [0o700; 6]);
        assert_eq!(modes(&[".env", "data/last-good/.env", "data/last-good/config.yaml"]), [0o600; 3]);
        let identity = || fs::metadata(profile.data().join("last-good/.env")).unwrap().ino();
        let before = identity();
        profile.load_for_server().unwrap();
        assert_eq!(identity(), before);
    }

    #[test]
    fn the_folder_of_a_configuration_file_keeps_its_mode() {
        let user = User::new();
        let shared = user.write("shared/bot.yaml", "").home.join("shared");
        fs::set_permissions(&shared, Permissions::from_mode(0o755)).unwrap();
        user.locate(None, Some("~/shared/bot.yaml")).create_folders().unwrap();
        assert_eq!([mode(&shared), mode(&shared.join("data"))], [0o755, 0o700]);
    }

    #[test]
    fn a_socket_binds_and_has_one_path_however_the_profile_is_spelt() {
        for name in ["p".to_owned(), "很长 的名字".repeat(12)] {
            let user = User::new();
            symlink(&user.home, user.home.join("link")).unwrap();
            let profile = user.locate(Some(&format!("~/link/gone/../{name}")), None);
            let socket = profile.socket("worker").unwrap();
            profile.create_folders().unwrap();
            let user = user.var("TMPDIR", "/elsewhere").var("XDG_RUNTIME_DIR", "/elsewhere");
            assert_eq!(user.locate(Some(&format!("~/{name}")), None).socket("worker").unwrap(), socket);
            assert_ne!(profile.socket("k12").unwrap(), socket);
            assert_eq!(mode(socket.parent().unwrap()), 0o700);
            UnixListener::bind(&socket).unwrap();
            fs::remove_file(socket).unwrap();
        }
    }

    #[test]
    fn an_open_or_linked_folder_is_not_taken_for_private() {
        let user = User::new();
        let private = verified_private(user.home.join("private")).unwrap();
        symlink(&private, user.home.join("link")).unwrap();
        assert!(verified_private(user.home.join("link")).is_err());
        fs::set_permissions(&private, Permissions::from_mode(0o755)).unwrap();
        let refusal = user.shorten(verified_private(private).unwrap_err().message);
        assert_eq!(refusal, "~/private is not a folder that only you can open.");
    }
}
