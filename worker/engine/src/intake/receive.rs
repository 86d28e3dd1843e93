//! What a channel hands over: who may be heard, and storing it.

use std::path::PathBuf;
use std::sync::Arc;

use agentbot_channels::{Inbox, Incoming, Receipt};
use agentbot_model::control::LinkState;
use agentbot_model::{Addressee, Command, Conversation, Message, MessageId};
use agentbot_store::{Caller, Event, EventState, Input, Purpose, Task};
use async_trait::async_trait;
use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use sha2::{Digest, Sha256};
use tokio::sync::Mutex;

use super::Arrival;
use super::click::{EarlyClicks, take_click};
use crate::db::Tx;
use crate::delivery::{self, Carrier, Letter};
use crate::error::Result;
use crate::jobs::Job;
use crate::tasks::{self, Happening};
use crate::worker::Worker;
use crate::{commands, content};

pub async fn listen(worker: Arc<Worker>, carrier: Arc<Carrier>) {
    carrier
        .channel
        .listen(Arc::new(Door {
            worker,
            carrier: carrier.clone(),
            early: EarlyClicks::default(),
            line: Mutex::default(),
        }))
        .await;
}

struct Door {
    worker: Arc<Worker>,
    carrier: Arc<Carrier>,
    early: EarlyClicks,
    line: Mutex<()>,
}

#[async_trait]
impl Inbox for Door {
    async fn receive(&self, event: Incoming) -> Receipt {
        self.carrier.note_event();
        let (worker, carrier) = (&*self.worker, &*self.carrier);
        let receipt = match event {
            Incoming::Message(message) => {
                // What was written during an outage comes first. The lock keeps those who wait in order.
                let in_line = self.line.lock().await;
                carrier.caught_up().await;
                drop(in_line);
                take_message(worker, carrier, message).await
            }
            Incoming::Click(click) => take_click(worker, carrier, &self.early, click).await,
            Incoming::Recalled(_) | Incoming::Renamed { .. } if worker.setting.safe_mode.is_some() => {
                Ok(Receipt::NotStored)
            }
            Incoming::Recalled(message) => worker.db.run("recalled", move |tx| recall(tx, &message)).await,
            Incoming::Renamed { by, .. } if carrier.policy.caller(&by) != Some(Caller::Owner) => Ok(Receipt::Taken),
            Incoming::Renamed { event, group, name, .. } => {
                worker.db.run("event-stored", move |tx| rename(tx, &event, group, &name)).await
            }
        };
        receipt.unwrap_or_else(|error| {
            worker.setting.report("storing an event", &error);
            Receipt::NotStored
        })
    }

    fn link_changed(&self, state: LinkState, cause: Option<String>) {
        self.carrier.note_link(state, cause);
    }

    fn heard(&self) {
        self.carrier.note_frame();
    }
}

pub(super) async fn take_message(worker: &Worker, carrier: &Carrier, mut message: Message) -> Result<Receipt> {
    let Some(caller) = carrier.policy.caller(&message.sender).filter(|_| !message.from_bot) else {
        tracing::info!("ignored a message from {}, who is not the owner", message.sender);
        return Ok(Receipt::Taken);
    };
    let (account, hears_all) = (carrier.channel.account(), carrier.policy.all_group_messages);
    let stored = worker.db.run("event-stored", move |tx| {
        let muted =
            || tx.store.place(&message.conversation.whole_chat()).map(|chat| chat.is_some_and(|chat| chat.muted));
        let meant = match message.addressee {
            _ if message.private => true,
            Addressee::Bot => true,
            Addressee::Nobody => hears_all && !muted()?,
            Addressee::Others => false,
        };
        let key = format!("message:{account}:{}", message.id.0);
        let twin =
            (meant && message.unread.is_empty() && message.enclosure.is_none()).then(|| twin(&account, &message));
        if !meant {
            message.text.clear();
            message.attachments.clear();
        }
        let (conversation, id) = (message.conversation.clone(), message.id.clone());
        let (private, topic_root) = (message.private, message.topic_root.clone());
        let arrival = Arrival { key, twin, conversation, caller, input: Input::Message(message) };
        if !meant {
            return super::store_as(tx, arrival, EventState::Ignored).map(|_| Receipt::Taken);
        }
        tx.store.visit(&arrival.conversation, tx.now, |place| {
            place.private = private;
            place.topic_root = place.topic_root.take().or(topic_root);
        })?;
        if private && arrival.caller == Caller::Owner {
            delivery::note_owner_chat(tx, &arrival.conversation)?;
        }
        if let Err(refusal) = super::admit_in_safe_mode(tx.setting, &arrival.input) {
            let to = tx.store.address(&arrival.conversation, Some(id))?;
            delivery::post(tx, Letter::new(arrival.key, to, Purpose::Reply, refusal.view()))?;
            return Ok(Receipt::NotStored);
        }
        super::store(tx, arrival).map(|_| Receipt::Taken)
    });
    stored.await
}

fn twin(account: &str, message: &Message) -> String {
    let Message { sender, conversation, sent_at, text, attachments, .. } = message;
    let keys: String = attachments.iter().map(|attachment| attachment.key.as_str()).collect();
    BASE64_STANDARD_NO_PAD
        .encode(Sha256::digest(format!("{account} {sender} {} {sent_at} {text}{keys}", conversation.chat)))
}

/// A renamed group renames its current task.
fn rename(tx: &mut Tx, event: &str, group: Conversation, name: &str) -> Result<Receipt> {
    let Some(place) = tx.store.place(&group)? else { return Ok(Receipt::Taken) };
    let Some(task) = place.task else { return Ok(Receipt::Taken) };
    let invocation = Command::Title { text: commands::renamed_title(&place, name).to_owned() }.on(task);
    let input = Input::Request { invocation, cwd: PathBuf::new() };
    let arrival =
        Arrival { key: format!("renamed:{event}"), twin: None, conversation: group, caller: Caller::Owner, input };
    super::store(tx, arrival).map(|_| Receipt::Taken)
}

/// A recalled message is dropped unless it has begun to run.
fn recall(tx: &mut Tx, message: &MessageId) -> Result<Receipt> {
    let Some(mut event): Option<Event> = tx.store.event_of_message(message)? else { return Ok(Receipt::Taken) };
    match (event.state, event.task, event.turn) {
        (
            EventState::Pending | EventState::Late | EventState::Waiting | EventState::Released | EventState::Doubted,
            ..,
        ) => {}
        (EventState::Handled, Some(task), None) => {
            let mut task: Task = tx.store.get(task)?;
            tasks::apply(tx, &mut task, Happening::Cancelled(event.id))?;
        }
        _ => return Ok(Receipt::Taken),
    }
    tx.wake(Job::Intake(event.conversation.clone()));
    content::abandon(tx, event.id)?;
    event.state = EventState::Recalled;
    tx.store.save(&event)?;
    Ok(Receipt::Taken)
}
