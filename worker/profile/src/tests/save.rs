use agentbot_model::{Failure, PermissionMode, Settings};

use super::*;

fn model(name: Option<&str>) -> Settings {
    Settings { model: name.map(String::from), ..Settings::default() }
}

impl User {
    fn save_model(&self, agent: &str, name: Option<&str>) -> Result<(), Failure> {
        self.profile().save_agent_defaults(agent, &model(Some("before")), &model(name))
    }

    fn saved(&self) -> String {
        fs::read_to_string(self.profile().config_file()).unwrap()
    }
}

/// Each case is the file before and after, and is also tried as Windows editors save it.
#[track_caller]
fn check(name: Option<&str>, cases: &[(&str, &str)]) {
    let mut wrong = Vec::new();
    for &(before, after) in cases {
        let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
        for (before, after) in [(before.to_owned(), after.to_owned()), (windows(before), windows(after))] {
            let user = User::new();
            let saved = user.config(&before).save_model("codex", name).map(|()| user.saved());
            wrong.extend((saved.as_ref().ok() != Some(&after)).then(|| format!("{before:?} gave {saved:?}")));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_value_is_written_and_all_else_is_kept() {
    check(
        Some("m"),
        &[
            (
                "# 顶\n---\nagents:\n    codex:\n        defaults:\n            model:  'old'  # why\n# end\n",
                "# 顶\n---\nagents:\n    codex:\n        defaults:\n            model:  m  # why\n# end\n",
            ),
            ("agents:\n  codex:", "agents:\n  codex:\n    defaults:\n      model: m\n"),
            (
                "agents:\n  codex: # mine\n\n  # next\n  claude:\n",
                "agents:\n  codex: # mine\n    defaults:\n      model: m\n\n  # next\n  claude:\n",
            ),
            ("agents:\n  \"codex\": ~ # none\n", "agents:\n  \"codex\": # none\n    defaults:\n      model: m\n"),
            (
                "agents:\n  codex:\n    args:\n    - a # one\n\n# rest\nlanguage: en\n",
                "agents:\n  codex:\n    args:\n    - a # one\n    defaults:\n      model: m\n\n# rest\nlanguage: en\n",
            ),
            (
                "agents:\n  codex:\n    title: |\n      Two\n      lines\n  claude:\n",
                "agents:\n  codex:\n    title: |\n      Two\n      lines\n    defaults:\n      model: m\n  claude:\n",
            ),
            (
                "agents:\n  codex:\n    defaults:\n      model: # unset\n      reasoningEffort: high\n",
                "agents:\n  codex:\n    defaults:\n      model: m # unset\n      reasoningEffort: high\n",
            ),
            ("agents:\n  codex: {} # empty\n", "agents:\n  codex: {defaults: {model: m}} # empty\n"),
            ("agents: {codex: , claude: }\n", "agents: {codex: {defaults: {model: m}} , claude: }\n"),
            ("agents: {codex, claude}\n", "agents: {codex: {defaults: {model: m}}, claude}\n"),
            (
                "{\"agents\": {\"codex\": {\"defaults\": {\n  \"reasoningEffort\": \"high\",\n}}}}\n",
                "{\"agents\": {\"codex\": {\"defaults\": {\n  \"reasoningEffort\": \"high\", model: m,\n}}}}\n",
            ),
            (
                "agents:\n  claude:\n    defaults: &all {reasoningEffort: high}\n  codex:\n    defaults: *all\n",
                "agents:\n  claude:\n    defaults: &all {reasoningEffort: high}\n  codex:\n    defaults:\n      reasoningEffort: high\n      model: m\n",
            ),
            (
                "agents:\n  claude: &all\n    defaults: {reasoningEffort: high}\n  codex:\n    <<: *all\n",
                "agents:\n  claude: &all\n    defaults: {reasoningEffort: high}\n  codex:\n    <<: *all\n    defaults:\n      reasoningEffort: high\n      model: m\n",
            ),
            (
                "defaults: {agent: codex}\n",
                "defaults: {agent: codex}\nagents:\n  codex:\n    defaults:\n      model: m\n",
            ),
        ],
    );
}

#[test]
fn no_value_removes_the_key() {
    check(
        None,
        &[
            (
                "agents:\n  codex:\n    defaults:\n      model: m\n  claude:\n",
                "agents:\n  codex:\n    defaults:\n  claude:\n",
            ),
            (
                "agents:\n  codex:\n    defaults:\n      model: m # why\n",
                "agents:\n  codex:\n    defaults:\n      # why\n",
            ),
            (
                "agents:\n  codex:\n    defaults: {model: m, modelProvider: p}\n",
                "agents:\n  codex:\n    defaults: {modelProvider: p}\n",
            ),
            (
                "agents:\n  codex:\n    defaults: {modelProvider: p, model: m}\n",
                "agents:\n  codex:\n    defaults: {modelProvider: p}\n",
            ),
            ("defaults: {agent: codex}\n", "defaults: {agent: codex}\n"),
        ],
    );
}

#[test]
fn only_what_differs_is_written() {
    let user = User::new();
    user.config("agents:\n  codex:\n    defaults:\n      model: ${MODEL:-by-hand}\n");
    let after = Settings {
        permission_mode: PermissionMode::Readonly,
        reasoning_effort: Some("low".into()),
        ..model(Some("m"))
    };
    user.profile().save_agent_defaults("codex", &model(Some("m")), &after).unwrap();
    assert_eq!(user.load().agents[0].defaults, Settings { model: Some("by-hand".into()), ..after });
}

#[test]
fn values_stay_text() {
    let values = [
        "5.10",
        "null",
        "No",
        "a: b # c",
        "[x], {y}",
        "'\"\\",
        "*a",
        "${HOME}",
        "$${A:-${B}}",
        "${",
        "a\nb: c",
        "通义",
    ];
    for (value, config) in
        values.iter().flat_map(|value| [(value, "agents:\n  codex:\n"), (value, "agents: {codex: {}}")])
    {
        let user = User::new();
        user.config(config).save_model("codex", Some(value)).unwrap();
        assert_eq!(user.load().agents[0].defaults, model(Some(value)));
        user.save_model("codex", Some("next")).unwrap();
    }
}

#[test]
fn nothing_is_written_that_would_mean_something_else() {
    let cases = [
        ("agents: [codex", "codex", "m"),
        ("logging: {level: loud}\nagents: {codex: }", "codex", "m"),
        ("agents: {codex: }", "claude", "m"),
        ("agents: {codex: }", "codex", " padded "),
        ("agents:\n  codex:\n    defaults: &all {model: a}\n  claude:\n    defaults: *all\n", "codex", "m"),
    ];
    for (config, agent, name) in cases {
        let user = User::new();
        assert!(user.config(config).save_model(agent, Some(name)).is_err(), "{config}");
        assert_eq!(user.saved(), config);
    }
}

#[cfg(unix)]
mod unix {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    #[test]
    fn the_agents_that_were_found_stay() {
        let example = include_str!("../../../../config.example.yaml");
        for config in
            [None, Some(""), Some("# Nothing yet"), Some("---\n"), Some("{}"), Some("agents: {}"), Some(example)]
        {
            for agent in ["opencode", "demo"] {
                let user = User::new();
                for program in ["bin/codex", "bin/opencode"] {
                    fs::set_permissions(user.write(program, "").home.join(program), fs::Permissions::from_mode(0o755))
                        .unwrap();
                }
                config.map(|config| user.config(config));
                user.save_model(agent, Some("m")).unwrap_or_else(|failure| panic!("{config:?}: {failure}"));
                let loaded = user.load();
                let names: Vec<_> = loaded.agents.iter().map(|agent| agent.name.as_str()).collect();
                assert_eq!((names, &*loaded.default_agent), (vec!["codex", "opencode", "demo"], "codex"));
                assert_eq!(loaded.agent(agent).unwrap().defaults, model(Some("m")));
                let comments = |text: &str| text.lines().filter(|line| line.contains('#')).collect::<String>();
                assert_eq!(comments(&user.saved()), comments(config.unwrap_or_default()));
            }
        }
    }

    #[test]
    fn a_link_and_a_mode_are_kept() {
        let user = User::new();
        let (target, link) = (user.home.join("dotfiles/bot.yaml"), user.home.join(".agent-bot/config.yaml"));
        user.write("dotfiles/bot.yaml", "agents: {codex: {}}").dotenv("");
        fs::set_permissions(&target, fs::Permissions::from_mode(0o664)).unwrap();
        symlink("../dotfiles/bot.yaml", &link).unwrap();
        user.save_model("codex", Some("m")).unwrap();
        assert_eq!((link.is_symlink(), target.metadata().unwrap().permissions().mode() & 0o777), (true, 0o664));
        assert_eq!(fs::read_to_string(target).unwrap(), "agents: {codex: {defaults: {model: m}}}");
    }
}
