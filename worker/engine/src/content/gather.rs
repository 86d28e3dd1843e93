//! Fetching and downloading what a batch of messages points to.

use std::path::{Path, PathBuf};
use std::time::Duration;

use agentbot_channels::{Refusal, SendError};
use agentbot_model::text::content as say;
use agentbot_model::{Attachment, InboxId, Message, MessageId, Passage};
use agentbot_store::{Event, Piece};
use tokio::sync::mpsc;
use tokio::time::{Instant, timeout_at};

use super::wording::{Files, Wording};
use super::{batch, cache, stored};
use crate::delivery::{Call, Carrier, passes};
use crate::error::{Error, Result};
use crate::files::LARGEST_IMAGE;
use crate::jobs::Pauses;
use crate::tasks;
use crate::worker::Worker;

/// For all calls together. The prompt then runs without what is missing.
const FETCH_PATIENCE: Duration = Duration::from_mins(20);
/// For the step, which must outlast its calls.
pub const PATIENCE: Duration = FETCH_PATIENCE.saturating_mul(2);
/// For how long a platform may go on failing before the prompt runs without what is missing.
const TROUBLE_PATIENCE: Duration = Duration::from_secs(30);
const MOST_ATTACHMENTS: usize = 20;

/// `root` is the message that the lead's topic began with, if the prompt needs it.
pub async fn gather(worker: &Worker, lead: InboxId, mut root: Option<MessageId>) -> Result<Vec<Piece>> {
    let (sender, mut events) = mpsc::unbounded_channel();
    let follow = batch::follow(worker, lead, move |event| drop(sender.send(event)));
    let deadline = Instant::now() + FETCH_PATIENCE;
    let mut gatherer = Gatherer { worker, attachments: 0, image_room: LARGEST_IMAGE, deadline, give_up_at: None };
    let fetch = async {
        let mut pieces = Vec::new();
        while let Some(event) = events.recv().await {
            pieces.push(gatherer.piece(&event, lead, root.take()).await?);
        }
        Ok(pieces)
    };
    let ((), pieces) = tokio::try_join!(follow, fetch)?;
    if gatherer.attachments > 0
        && let Err(error) = cache::tidy(worker).await
    {
        tracing::warn!("old attachments were not removed: {error:?}");
    }
    Ok(pieces)
}

struct Gatherer<'a> {
    worker: &'a Worker,
    attachments: usize,
    /// In bytes. An agent repeats a prompt's images in one line, and a line has a limit.
    image_room: u64,
    deadline: Instant,
    /// Set while calls fail.
    give_up_at: Option<Instant>,
}

impl Gatherer<'_> {
    async fn piece(&mut self, event: &Event, lead: InboxId, root: Option<MessageId>) -> Result<Piece> {
        let message = event.message().ok_or_else(|| Error::bug("content of what is no message"))?;
        let carrier = self.worker.setting.carrier(event.conversation.channel);
        let carrier = carrier.ok_or_else(|| agentbot_model::Failure::user(say::no_channel()))?;
        let mut files = Files::new();
        let mut images = Vec::new();
        let mut sections = Vec::new();
        for (id, what, heading) in references(message, root) {
            sections.push((self.passage(carrier, id).await?, what, heading));
        }
        let mut wanted: Vec<&Attachment> = message.attachments.iter().collect();
        sections.iter().flat_map(|(passage, ..)| passage).for_each(|passage| attachments_in(passage, &mut wanted));
        for attachment in wanted {
            if !files.contains_key(&attachment.key) {
                let file = self.download(carrier, event.id, attachment).await;
                images.extend(file.iter().filter(|path| self.fits_as_image(path)).cloned());
                files.insert(attachment.key.clone(), file);
            }
        }
        let mut wording = Wording::new(&message.sender, &files);
        let mut paragraphs = Vec::from_iter(Some(wording.attachments(&message.attachments).join("\n")));
        paragraphs.extend(sections.iter().map(|(passage, what, heading)| wording.section(passage, what, *heading)));
        paragraphs.retain(|paragraph| !paragraph.is_empty());
        // The handler names what the lead itself has that cannot be read.
        if event.id != lead {
            wording.left_out.extend(message.unread.clone());
        }
        let Wording { left_out, readable, .. } = wording;
        Ok(Piece { event: event.id, text: paragraphs.join("\n\n"), images, left_out, readable })
    }

    async fn passage(&mut self, carrier: &Carrier, id: MessageId) -> Result<std::result::Result<Passage, String>> {
        let known = id.clone();
        Ok(match self.worker.db.run("read", move |tx| stored::passage(tx, &known)).await? {
            Some(passage) => Ok(passage),
            None => self.persevere(carrier, || carrier.channel.fetch(&id)).await,
        })
    }

    async fn download(
        &mut self,
        carrier: &Carrier,
        event: InboxId,
        what: &Attachment,
    ) -> std::result::Result<PathBuf, String> {
        self.attachments += 1;
        if self.attachments > MOST_ATTACHMENTS {
            return Err(say::too_many(MOST_ATTACHMENTS));
        }
        let setting = &self.worker.setting;
        self.persevere(carrier, || cache::download(setting, &*carrier.channel, event, what)).await
    }

    fn fits_as_image(&mut self, path: &Path) -> bool {
        let size = tasks::sniff_image(path).and_then(|_| path.metadata().ok()).map(|file| file.len());
        size.and_then(|size| self.image_room.checked_sub(size)).map(|room| self.image_room = room).is_some()
    }

    async fn persevere<T, F: Future<Output = std::result::Result<T, SendError>>>(
        &mut self,
        carrier: &Carrier,
        call: impl Fn() -> F,
    ) -> std::result::Result<T, String> {
        let mut pauses = Pauses::default();
        loop {
            carrier.pace(Call::Read).await;
            let result = timeout_at(self.deadline, call()).await.map_err(|_| say::too_slow())?;
            let error = match result {
                Err(error) if passes(error.refusal) && error.refusal != Refusal::Quota => error,
                result => {
                    self.give_up_at = None;
                    return result.map_err(|error| error.cause);
                }
            };
            let give_up_at = *self.give_up_at.get_or_insert_with(|| Instant::now() + TROUBLE_PATIENCE);
            if timeout_at(give_up_at, carrier.rest(error.refusal, &mut pauses)).await.is_err() {
                return Err(error.cause);
            }
        }
    }
}

type Heading = fn(String) -> String;

/// The messages to look up, each with its name for the sender and its heading for the agent.
fn references(
    message: &Message,
    root: Option<MessageId>,
) -> impl Iterator<Item = (MessageId, String, Heading)> + use<> {
    [
        root.map(|id| (id, say::topic_root(), say::topic_heading as Heading)),
        message.quoted.clone().map(|id| (id, say::quoted_message(), say::quoted_heading as Heading)),
        message.enclosure.map(|what| (message.id.clone(), what.label(), (|_| say::forwarded_heading()) as Heading)),
    ]
    .into_iter()
    .flatten()
}

fn attachments_in<'a>(passage: &'a Passage, all: &mut Vec<&'a Attachment>) {
    all.extend(&passage.attachments);
    passage.forwarded.iter().for_each(|inner| attachments_in(inner, all));
}
