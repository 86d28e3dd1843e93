//! What is run for a shell command, and with which environment.

use std::path::Path;

use crate::launch::{add_to_path, inherited_variables};
use crate::{Config, Launch, Profile, os};

/// Nobody is there to page, and the cursor cannot leave its line.
const PLAIN_OUTPUT: [(&str, &str); 10] = [
    ("TERM", "dumb"),
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("GH_PAGER", "cat"),
    ("JJ_PAGER", "cat"),
    ("MANPAGER", "cat"),
    ("PSQL_PAGER", "cat"),
    ("BAT_PAGER", "cat"),
    ("SYSTEMD_PAGER", ""),
    ("AWS_PAGER", ""),
];

impl Profile {
    /// `agent` is that of the task, if there is one. Its own `env` is not given.
    pub fn launch_shell(
        &self,
        config: &Config,
        line: &str,
        agent: Option<&str>,
        exe: &Path,
        bot_open_id: Option<&str>,
    ) -> Launch {
        let mut env = inherited_variables(config);
        self.context(config, agent, bot_open_id).for_each(|(name, value)| env.set(name, value));
        PLAIN_OUTPUT.into_iter().for_each(|(name, value)| env.set(name, value));
        env.set("AGENT_BOT_CLI", exe);
        add_to_path(&mut env, exe.parent());
        let (program, args) = os::shell(&env, line);
        Launch { program, args, env: env.iter().map(|(name, value)| (name.to_owned(), value.to_owned())).collect() }
    }
}
