//! `agentbot skills …`: the skill that teaches agents our commands.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use agentbot_model::Failure;
use agentbot_model::text::skill as text;
use serde::Serialize;

use super::Format;
use crate::context::Context;
use crate::output;

const SKILL: &str = include_str!("../../assets/skill/SKILL.md");
/// A file without this line is somebody else's.
const OURS: &str = "<!-- Installed by `agentbot skills install`";

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    verb: Option<Verb>,
    #[arg(long, global = true, value_name = "DIR", help = text::help_target())]
    target: Option<String>,
}

#[derive(Clone, Copy, clap::Subcommand)]
enum Verb {
    #[command(about = text::help_install())]
    Install,
    #[command(about = text::help_status())]
    Status,
    #[command(about = text::help_uninstall())]
    Uninstall,
    #[command(about = text::help_path())]
    Path,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum State {
    Missing,
    Current,
    Outdated,
    Foreign,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Report<'a> {
    target_path: &'a Path,
    status: State,
}

pub fn run(cx: &Context, args: Args, format: Format) -> Result<ExitCode, Failure> {
    let skills = args.target.as_deref().or(cx.env.get("AGENT_BOT_SKILLS_DIR").filter(|folder| !folder.is_empty()));
    let folder: PathBuf = cx.profile.expand_home(skills.unwrap_or("~/.agents/skills")).join("agentbot");
    let failed = |error| Failure::user(text::cannot_change(folder.display(), error));
    let (folder, verb) = (std::path::absolute(&folder).map_err(failed)?, args.verb.unwrap_or(Verb::Status));
    let file = folder.join("SKILL.md");

    let status = match (verb, state(&file).map_err(failed)?) {
        (Verb::Install | Verb::Uninstall, State::Foreign) => return Err(Failure::user(text::foreign(file.display()))),
        (Verb::Install, _) => {
            std::fs::create_dir_all(&folder).and_then(|()| std::fs::write(&file, SKILL)).map_err(failed)?;
            State::Current
        }
        (Verb::Uninstall, State::Current | State::Outdated) => {
            std::fs::remove_file(&file).map_err(failed)?;
            // The folder stays if the user has put anything else in it.
            let _ = std::fs::remove_dir(&folder);
            State::Missing
        }
        (_, status) => status,
    };
    match (format, verb, status) {
        (Format::Json, ..) => output::json(&Report { target_path: &folder, status }),
        (_, Verb::Path, _) => output::verbatim(&folder.to_string_lossy()),
        (.., State::Missing) => output::say(&text::missing(folder.display())),
        (.., State::Current) => output::say(&text::installed(folder.display())),
        (.., State::Outdated) => output::say(&text::outdated(folder.display())),
        (.., State::Foreign) => output::say(&text::foreign(file.display())),
    }
    Ok(ExitCode::SUCCESS)
}

fn state(file: &Path) -> std::io::Result<State> {
    match std::fs::read(file) {
        Ok(bytes) if bytes == SKILL.as_bytes() => Ok(State::Current),
        Ok(bytes) if String::from_utf8_lossy(&bytes).contains(OURS) => Ok(State::Outdated),
        Ok(_) => Ok(State::Foreign),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(State::Missing),
        Err(error) => Err(error),
    }
}
