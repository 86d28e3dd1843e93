//! Asking for a restart.

use agentbot_model::View;
use agentbot_model::command::Restart;
use agentbot_model::control::Reply;
use agentbot_model::text::command as say;

use super::{Asker, receipt, show};
use crate::db::Tx;
use crate::error::Result;
use crate::{delivery, restart};

pub fn run(tx: &mut Tx, asker: &Asker, request: Restart) -> Result<Reply> {
    // Safe mode keeps no record, so the message that ended it can come again.
    if let Some(message) = &asker.message
        && restart::happened_since(tx, message.sent_at)?
    {
        return Ok(show(View::text(say::restarted_since())));
    }
    tx.setting.profile.load().map_err(|failure| failure.hint(say::restart_refused()))?;
    let conversation = match asker.is_at_cli() {
        true if tx.setting.safe_mode.is_some() => delivery::owner_chat(tx)?,
        true => asker.task_if_any(tx)?.map_or_else(|| delivery::owner_chat(tx), |task| Ok(task.conversation))?,
        false => asker.conversation.clone(),
    };
    let notify = tx.store.address(&conversation, asker.message.as_ref().map(|message| message.id.clone()))?;
    restart::request(tx, asker.origin()?, request, notify)?;
    Ok(receipt(say::restarting()))
}
