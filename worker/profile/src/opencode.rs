//! Makes opencode ask, which it does not as installed.
//!
//! opencode merges `OPENCODE_PERMISSION` over all its files, and the last rule that matches wins. A
//! plain `"bash": "ask"` would replace the user's own rules for `bash`, denials included. So each
//! tool gets a rule of its own at the very end: ask, then the user's rules with "allow" made "ask".

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::config::Program;
use crate::{AgentConfig, Environment, files, os, profile};

const VARIABLE: &str = "OPENCODE_PERMISSION";
/// Each tool, and a wildcard for it that nobody writes: a merge keeps a known key in its old place.
const TOOLS: [(&str, &str); 3] = [("bash", "bas?"), ("edit", "edi?"), ("webfetch", "webfetc?")];
/// The `task` tool starts a subagent, whose questions opencode never sends over ACP: the turn would wait for ever.
const SUBAGENTS: &str = "tas?";

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Action {
    Allow,
    Ask,
    Deny,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(untagged)]
enum Rule {
    Always(Action),
    ByPattern(IndexMap<String, Action>),
}

/// By tool, or wildcard for tools.
type Rules = IndexMap<String, Rule>;

#[derive(Deserialize)]
#[serde(untagged)]
enum Permission {
    Always(Action),
    ByTool(Rules),
}

#[derive(Deserialize)]
struct Settings {
    permission: Option<Permission>,
    /// The older way to deny a tool.
    #[serde(default)]
    tools: IndexMap<String, bool>,
}

pub fn is_opencode(agent: &AgentConfig) -> bool {
    let is_its_program = |program: &Path| program.file_stem().is_some_and(|stem| stem == "opencode");
    agent.name.eq_ignore_ascii_case("opencode")
        || matches!(&agent.program, Program::Named(program) if is_its_program(program))
        // Through a runner such as npx or env.
        || agent.args.iter().any(|arg| is_its_program(Path::new(arg)) || arg.split('@').next() == Some("opencode-ai"))
}

pub fn turn_asking_on(env: &mut Environment) {
    let mut given: Rules = env.get(VARIABLE).and_then(parse).unwrap_or_default();
    let theirs = users_rules(env, given.clone());
    let ours = TOOLS.map(|(tool, key)| (key, asking(tool, &theirs)));
    for (key, rule) in ours.into_iter().chain([(SUBAGENTS, Rule::Always(Action::Deny))]) {
        given.shift_remove(key);
        given.insert(key.to_owned(), rule);
    }
    env.set(VARIABLE, serde_json::to_string(&given).expect("maps with text keys are valid JSON"));
}

fn asking(tool: &str, theirs: &Rules) -> Rule {
    let mut patterns = IndexMap::from([("*".to_owned(), Action::Ask)]);
    for (_, rule) in theirs.iter().filter(|(key, _)| matches(key.as_bytes(), tool.as_bytes())) {
        let listed = match rule {
            Rule::Always(action) => IndexMap::from([("*".to_owned(), *action)]),
            Rule::ByPattern(listed) => listed.clone(),
        };
        for (pattern, action) in listed {
            patterns.shift_remove(&pattern);
            patterns.insert(pattern, if action == Action::Deny { Action::Deny } else { Action::Ask });
        }
    }
    Rule::ByPattern(patterns)
}

/// The rules that hold in every folder, merged as opencode does. What cannot be read is passed
/// over: opencode reports it, and asking stays on.
fn users_rules(env: &Environment, given: Rules) -> Rules {
    let read = |path: PathBuf| files::read(&path).ok();
    let inline = env.get("OPENCODE_CONFIG_CONTENT").map(str::to_owned);
    let managed = files_in(os::managed_settings(env).map(|folder| folder.join("opencode")));
    let texts = users_files(env).filter_map(read).chain(inline).chain(managed.filter_map(read));
    let (mut tools, mut rules) = (Rules::new(), Rules::new());
    for settings in texts.filter_map(|text| parse::<Settings>(&text)) {
        for (tool, enabled) in settings.tools {
            let tool = if tool == "write" || tool == "patch" { "edit".to_owned() } else { tool };
            tools.insert(tool, Rule::Always(if enabled { Action::Allow } else { Action::Deny }));
        }
        match settings.permission {
            Some(Permission::Always(action)) => merge(&mut rules, [("*".to_owned(), Rule::Always(action))].into()),
            Some(Permission::ByTool(later)) => merge(&mut rules, later),
            None => {}
        }
    }
    merge(&mut rules, given);
    merge(&mut tools, rules);
    tools
}

fn users_files(env: &Environment) -> impl Iterator<Item = PathBuf> {
    let named = |name| env.first_of(&[name]).map(PathBuf::from);
    let in_home = |folder| profile::user_home(env).map(|home| home.join(folder));
    let global = named("XDG_CONFIG_HOME").or(in_home(".config")).map(|folder| folder.join("opencode"));
    let oldest = global.as_ref().map(|folder| folder.join("config.json"));
    let later = files_in(in_home(".opencode")).chain(files_in(named("OPENCODE_CONFIG_DIR")));
    oldest.into_iter().chain(files_in(global)).chain(named("OPENCODE_CONFIG")).chain(later)
}

fn files_in(folder: Option<PathBuf>) -> impl Iterator<Item = PathBuf> {
    folder.into_iter().flat_map(|folder| ["opencode.json", "opencode.jsonc"].map(|name| folder.join(name)))
}

fn merge(rules: &mut Rules, later: Rules) {
    for (key, rule) in later {
        match (rules.get_mut(&key), rule) {
            (Some(Rule::ByPattern(earlier)), Rule::ByPattern(later)) => earlier.extend(later),
            (_, rule) => drop(rules.insert(key, rule)),
        }
    }
}

fn parse<T: DeserializeOwned>(text: &str) -> Option<T> {
    jsonc_parser::parse_to_serde_value(text, &Default::default()).ok()
}

/// opencode's wildcards are `*` and `?`.
fn matches(pattern: &[u8], name: &[u8]) -> bool {
    match (pattern, name) {
        ([], _) => name.is_empty(),
        ([b'*', rest @ ..], _) => (0..=name.len()).any(|skipped| matches(rest, &name[skipped..])),
        ([wanted, rest @ ..], [first, others @ ..]) => (*wanted == b'?' || wanted == first) && matches(rest, others),
        (_, []) => false,
    }
}
