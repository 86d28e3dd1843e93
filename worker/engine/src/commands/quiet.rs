//! Cutting a chat's progress cards down to a status line.

use agentbot_model::control::{Data, MuteInfo, Reply};
use agentbot_model::text::task as say;
use agentbot_model::{ChannelKind, Failure, View};

use super::{Asker, show_with};
use crate::db::Tx;
use crate::error::Result;

pub fn run(tx: &mut Tx, asker: &Asker, on: bool) -> Result<Reply> {
    let here = asker.here(tx)?;
    if here.channel == ChannelKind::Terminal {
        return Err(Failure::user(say::quiet_only_in_chats()).into());
    }
    tx.store.visit(&here, tx.now, |place| place.quiet = Some(on))?;
    let view = View::text(if on { say::quiet_on() } else { say::quiet_off() });
    Ok(show_with(view, Data::Mute(MuteInfo { context_key: here.key(), enabled: on })))
}
