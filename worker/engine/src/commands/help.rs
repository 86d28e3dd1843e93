//! The list of chat commands, ours and the agent's.

use agentbot_model::chat::{Family, VERBS};
use agentbot_model::control::Reply;
use agentbot_model::text::command as say;
use agentbot_model::{Block, ChannelKind, View, headline};

use super::{Asker, new, show};
use crate::db::Tx;
use crate::error::Result;
use crate::processes;

const MOST_NATIVE: usize = 80;

pub fn run(tx: &Tx, asker: &Asker) -> Result<Reply> {
    let mut sections: Vec<_> = Family::ALL
        .iter()
        .map(|family| (family.title(), family.verbs().map(|verb| (verb.usage(), (verb.summary)())).collect::<Vec<_>>()))
        .collect();
    let agent = agent_here(tx, asker)?;
    let mut native = processes::native_commands(tx, &agent)?;
    native.retain(|command| !VERBS.iter().any(|verb| verb.name.eq_ignore_ascii_case(&command.name)));
    let native = native
        .iter()
        .take(MOST_NATIVE)
        .map(|command| (format!("/{}", command.name), headline(&command.description, 80)));
    sections.push((say::family_native(agent), native.collect()));
    sections.retain(|(_, commands)| !commands.is_empty());

    let panels = (0..).zip(sections).map(|(id, (title, commands))| {
        let names: Vec<_> = commands.iter().filter_map(|(usage, _)| usage.split(' ').next()).collect();
        // A terminal draws panels open, so their titles need not tell what is in them.
        let folded = asker.conversation.channel != ChannelKind::Terminal;
        let title = if folded { format!("{title}: {}", headline(&names.join(" "), 110)) } else { title };
        Block::Panel { id, title, blocks: vec![Block::Fields(commands)] }
    });
    Ok(show(View::titled(say::help_title()).with(Block::Text(say::help_intro())).extend(panels)))
}

/// The agent that the asker's next prompt goes to.
pub fn agent_here(tx: &Tx, asker: &Asker) -> Result<String> {
    asker.task_if_any(tx)?.map_or_else(|| new::next_agent(tx, asker, None), |task| Ok(task.agent))
}
