//! Storing a click. Only a button that we sent counts, and only in the chat that we sent it to.

use std::time::Duration;

use agentbot_channels::Receipt;
use agentbot_model::control::Shown;
use agentbot_model::text::command as say;
use agentbot_model::{Click, Conversation, Failure, InboxId};
use agentbot_store::{Caller, Input};
use tokio::sync::Mutex;
use tokio::time::timeout;

use super::Arrival;
use crate::db::Tx;
use crate::delivery::{self, Carrier};
use crate::error::{Error, Result};
use crate::worker::Worker;

/// A platform gives a click about three seconds.
const TOAST_PATIENCE: Duration = Duration::from_millis(1500);
/// Enough for a send to time out and be tried again. A platform never repeats a click.
const CARD_PATIENCE: Duration = Duration::from_secs(60);

/// Keeps in order the clicks that wait for their card, so that the first answer still wins.
#[derive(Default)]
pub struct EarlyClicks(Mutex<()>);

#[derive(Clone)]
struct Press {
    click: Click,
    caller: Caller,
    /// The address of whoever clicked.
    private: Conversation,
}

pub async fn take_click(worker: &Worker, carrier: &Carrier, early: &EarlyClicks, click: Click) -> Result<Receipt> {
    let Some(caller) = carrier.policy.caller(&click.sender) else { return Ok(Receipt::Taken) };
    let press = Press { private: carrier.channel.private_chat(&click.sender), caller, click };
    let result = match admit(worker, early, press).await {
        Ok(event) => timeout(TOAST_PATIENCE, super::result(worker, event)).await.ok(),
        Err(error) => Some(Err(error)),
    };
    match result.transpose().map(|reply| reply.map(|reply| reply.shown)) {
        Ok(Some(Shown::Receipt(text))) => Ok(Receipt::Toast { text, failed: false }),
        Ok(_) => Ok(Receipt::Taken),
        Err(Error::Refused(failure)) => {
            Ok(Receipt::Toast { text: worker.setting.masked(&failure.message), failed: true })
        }
        Err(error) => Err(error),
    }
}

async fn admit(worker: &Worker, early: &EarlyClicks, press: Press) -> Result<InboxId> {
    let store = move |tx: &mut Tx| press.store(tx);
    if let Some(event) = worker.db.run("event-stored", store.clone()).await? {
        return Ok(event);
    }
    let stored = timeout(CARD_PATIENCE, async {
        let _turn = early.0.lock().await;
        worker.db.wait_for(store).await
    });
    stored.await.map_err(|_| Failure::user(say::unknown_card()))?
}

impl Press {
    /// Gives `None` while the card may be one whose id the platform has yet to tell us.
    fn store(&self, tx: &mut Tx) -> Result<Option<InboxId>> {
        let (input, caller) = (Input::Click(self.click.clone()), self.caller.clone());
        super::admit_in_safe_mode(tx.setting, &input)?;
        let mut conversation = match tx.store.item_sent_as(&self.click.message)? {
            Some(card) if self.is_in(&card.lane.conversation) => card.lane.conversation,
            None if self.has_send_in_doubt(tx)? => return Ok(None),
            _ => return Err(Failure::user(say::unknown_card()).into()),
        };
        if conversation == self.private && caller == Caller::Owner {
            conversation.chat = self.click.chat.clone();
            tx.store.visit(&conversation, tx.now, |place| place.private = true)?;
            delivery::note_owner_chat(tx, &conversation)?;
        }
        let key = format!("click:{}", self.click.event);
        super::store(tx, Arrival { key, twin: None, conversation, caller, input }).map(Some)
    }

    fn is_in(&self, conversation: &Conversation) -> bool {
        conversation.chat == self.click.chat || *conversation == self.private
    }

    fn has_send_in_doubt(&self, tx: &Tx) -> Result<bool> {
        for lane in tx.store.pending_lanes()?.iter().filter(|lane| self.is_in(&lane.conversation)) {
            if tx.store.next_item(lane)?.is_some_and(|item| item.doubt_since.is_some()) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
