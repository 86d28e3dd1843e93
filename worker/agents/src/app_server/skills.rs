//! Codex's own commands. Its terminal expands `/name` itself, so here the client must.

use std::path::Path;

use agentbot_model::NativeCommand;
use agentbot_model::text::agent as text;
use serde::{Deserialize, Serialize};

use super::{AppServer, Call, Link, Turn};
use crate::Input;
use crate::rpc::{Maybe, Part, Reply, methods};

const REVIEW: &str = "review";

#[derive(Serialize)]
struct ListSkills<'a> {
    cwds: [&'a Path; 1],
}

methods! {
    ListSkills<'_> => "skills/list",
}

#[derive(Deserialize)]
struct Listing {
    data: Vec<Folder>,
}

#[derive(Deserialize)]
struct Folder {
    skills: Vec<Maybe<Listed>>,
}

#[derive(Deserialize)]
struct Listed {
    #[serde(flatten)]
    skill: Skill,
    #[serde(default)]
    description: String,
    enabled: Option<bool>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Skill {
    name: String,
    path: String,
}

impl Skill {
    pub fn part(&self) -> Part<'_> {
        Part::Skill { name: &self.name, path: &self.path }
    }
}

/// The name that an unsent prompt begins with, and the rest of it.
fn command(turn: &Turn) -> Option<(&str, &str)> {
    let Some(Input::Prompt(text) | Input::Again(text)) = &turn.input else { return None };
    let line = text.trim().strip_prefix('/')?;
    Some(line.split_once(char::is_whitespace).map_or((line, ""), |(name, rest)| (name, rest.trim_start())))
}

/// What to review, if the prompt asks for a review. A review takes no images, and a skill of that
/// name comes first.
pub fn review(turn: &Turn) -> Option<&str> {
    let (name, rest) = command(turn).filter(|_| turn.progress.skill.is_none() && turn.images.is_empty())?;
    name.eq_ignore_ascii_case(REVIEW).then_some(rest)
}

impl AppServer {
    /// The list is not kept. It is fetched for the engine with each thread, and for a prompt that
    /// may name a skill, which alone waits for it.
    pub(super) fn list_skills(&self, turn: &mut Turn, link: &mut Link) {
        let list = ListSkills { cwds: [&turn.cwd] };
        if command(turn).is_some() {
            link.call(turn.id, Call::ListSkills, &list);
            turn.progress.awaits_skills = true;
        } else if turn.session().is_none_or(|id| !self.loaded.contains_key(id)) {
            link.call_without_turn(Call::ListSkills, &list);
        }
    }

    pub(super) fn skills_listed(&mut self, reply: Reply, turn: Option<&mut Turn>, link: &mut Link) {
        let skills = reply.parse::<Listing>().ok().map(|listing| {
            let skills = listing.data.into_iter().flat_map(|folder| folder.skills).filter_map(Maybe::known);
            Vec::from_iter(skills.filter(|listed| listed.enabled != Some(false)))
        });
        if let Some(turn) = turn {
            let name = command(turn).map(|(name, _)| name).unwrap_or_default();
            let named = skills.iter().flatten().find(|listed| listed.skill.name.eq_ignore_ascii_case(name));
            turn.progress.skill = named.map(|listed| listed.skill.clone());
            turn.progress.awaits_skills = false;
            self.send_input(turn, link);
        }
        let Some(skills) = skills else { return };
        let skills = skills.into_iter().map(|listed| (listed.skill.name, listed.description));
        let mut commands: Vec<NativeCommand> = Vec::new();
        for (name, description) in skills.chain([(REVIEW.to_owned(), text::review_command())]) {
            if commands.iter().all(|command| command.name != name) {
                commands.push(NativeCommand { name, description });
            }
        }
        link.out.commands = Some(commands);
    }
}
