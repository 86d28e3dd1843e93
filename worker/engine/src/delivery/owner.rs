//! Where the owner is told what concerns no one conversation.

use std::collections::HashMap;

use agentbot_model::Conversation;
use agentbot_store::Fact;
use serde::{Deserialize, Serialize};

use super::Carrier;
use crate::db::Tx;
use crate::error::Result;

/// The private chat of each account and owner. Until it is known they are written to by user id,
/// which reaches the same chat but gives it no task and no history to look in.
#[derive(Default, Serialize, Deserialize)]
struct OwnerChats(HashMap<String, Conversation>);

impl Fact for OwnerChats {
    const NAME: &'static str = "owner_chats";
}

fn key(carrier: &Carrier) -> Option<String> {
    Some(format!("{} {}", carrier.channel.account(), carrier.policy.owner()?))
}

pub fn owner_chat(tx: &Tx) -> Result<Conversation> {
    let OwnerChats(mut known) = tx.store.fact()?;
    let chat = tx.setting.carriers.iter().find_map(|carrier| known.remove(&key(carrier)?).or(carrier.owner_chat()));
    Ok(chat.unwrap_or_else(Conversation::console))
}

/// For a private conversation in which the owner has written or clicked.
pub fn note_owner_chat(tx: &Tx, conversation: &Conversation) -> Result<()> {
    let Some(key) = tx.setting.carrier(conversation.channel).and_then(|carrier| key(carrier)) else { return Ok(()) };
    tx.store.change_fact(|OwnerChats(known)| known.insert(key, conversation.whole_chat()))?;
    Ok(())
}
