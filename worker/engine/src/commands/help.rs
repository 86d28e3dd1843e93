//! The list of chat commands.

use agentbot_model::chat::VERBS;
use agentbot_model::text::command as say;
use agentbot_model::{Block, View};

pub fn view() -> View {
    let verbs = VERBS.iter().map(|verb| (verb.usage(), (verb.summary)()));
    View::titled(say::help_title()).with(Block::Fields(verbs.collect())).with(Block::Note(say::help_intro()))
}
