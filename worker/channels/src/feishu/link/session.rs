//! One open connection: pings, events and their acknowledgements.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use agentbot_model::text::channel as text;
use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use prost::Message as _;
use serde_json::json;
use tokio::time::{Instant, sleep_until, timeout};
use tokio_tungstenite::tungstenite::Message;

use super::clicks::{Clicks, Hold};
use super::frame::{Answer, Frame, Joiner};
use super::{ClientConfig, Connection};
use crate::feishu::api::Api;
use crate::feishu::history;
use crate::feishu::input::{self, Event};
use crate::watchdog::{Moment, Verdict, Watchdog};
use crate::{Inbox, Incoming, Receipt, websocket};

/// With this many events unanswered, the socket is not read.
const MOST_IN_FLIGHT: usize = 256;
/// Feishu waits 3 s for the answer to a click, the way there and back included.
const CLICK_TIME: Duration = Duration::from_millis(2300);

pub struct Session<'a> {
    connection: &'a mut Connection,
    api: &'a Api,
    clicks: &'a Clicks,
    inbox: &'a Arc<dyn Inbox>,
    watchdog: Watchdog,
    joiner: Joiner,
    /// Each gives the acknowledgement to send.
    in_flight: FuturesUnordered<BoxFuture<'a, (Frame, Option<Hold>)>>,
}

impl<'a> Session<'a> {
    pub fn new(connection: &'a mut Connection, api: &'a Api, clicks: &'a Clicks, inbox: &'a Arc<dyn Inbox>) -> Self {
        let watchdog = Watchdog::new(connection.ping_interval, Moment::now());
        Self { connection, api, clicks, inbox, watchdog, joiner: Joiner::default(), in_flight: FuturesUnordered::new() }
    }

    /// Fails with the cause of the connection's end.
    pub async fn run(mut self) -> Result<Infallible, String> {
        self.ping().await?;
        loop {
            tokio::select! {
                biased;
                () = sleep_until(self.watchdog.next_check()) => match self.watchdog.check(Moment::now()) {
                    Verdict::Fine => {}
                    Verdict::Ping => self.ping().await?,
                    Verdict::Silent => return Err(text::link_silent()),
                    Verdict::Woke => return Err(text::link_woke()),
                },
                Some((acknowledgement, hold)) = self.in_flight.next() => {
                    self.write(acknowledgement).await?;
                    hold.into_iter().for_each(Hold::answered);
                }
                message = self.connection.socket.next(), if self.in_flight.len() < MOST_IN_FLIGHT => match message {
                    None | Some(Ok(Message::Close(_))) => return Err(text::link_closed()),
                    Some(Err(error)) => return Err(text::link_broke(error)),
                    Some(Ok(message)) => self.read(message),
                },
            }
        }
    }

    async fn ping(&mut self) -> Result<(), String> {
        self.write(Frame::ping(self.connection.service)).await
    }

    async fn write(&mut self, frame: Frame) -> Result<(), String> {
        websocket::write(&mut self.connection.socket, Message::binary(frame.encode_to_vec())).await
    }

    fn read(&mut self, message: Message) {
        let now = Instant::now();
        self.watchdog.heard(now);
        self.inbox.heard();
        let Message::Binary(bytes) = message else { return };
        let mut frame = match Frame::decode(bytes) {
            Ok(frame) => frame,
            Err(error) => return tracing::warn!(%error, "skipped a Feishu frame that cannot be read"),
        };
        if frame.is_control() {
            let config = serde_json::from_slice::<ClientConfig>(frame.payload()).ok();
            self.watchdog.interval = config.and_then(|config| config.ping_interval()).unwrap_or(self.watchdog.interval);
        } else if let Some(payload) = self.joiner.join(&mut frame, now) {
            let (answer, hold) = self.take(&payload);
            self.in_flight
                .push(answer.map(move |answer| (frame.acknowledgement(&answer, now.elapsed()), hold)).boxed());
        }
    }

    fn take(&self, payload: &[u8]) -> (BoxFuture<'a, Answer>, Option<Hold>) {
        match input::event(payload, self.api.bot()) {
            Ok(Event::Incoming(Incoming::Click(click))) => {
                let hold = self.clicks.hold(&click.message);
                let receipt = timeout(CLICK_TIME, hand_over(self.inbox.clone(), Incoming::Click(click)));
                return (receipt.map(|receipt| click_answer(receipt.ok())).boxed(), Some(hold));
            }
            Ok(Event::Incoming(incoming)) => {
                return (hand_over(self.inbox.clone(), incoming).map(event_answer).boxed(), None);
            }
            Ok(Event::Unplaced(message)) => return (place(self.api, self.inbox, message).boxed(), None),
            Ok(Event::Other(kind)) => tracing::info!(kind, "ignored a Feishu event"),
            Err(error) => tracing::warn!(%error, "ignored a Feishu event that cannot be read"),
        }
        (async { Answer::Taken }.boxed(), None)
    }
}

/// Starts the inbox on an event before returning, which keeps the order of arrival. The rest runs as a task of its
/// own, so that neither a slow write nor the end of the connection interrupts it: a click is never sent again.
fn hand_over(inbox: Arc<dyn Inbox>, event: Incoming) -> BoxFuture<'static, Receipt> {
    let mut receiving = async move { inbox.receive(event).await }.boxed();
    match (&mut receiving).now_or_never() {
        Some(receipt) => async { receipt }.boxed(),
        None => tokio::spawn(receiving).map(|receipt| receipt.unwrap_or(Receipt::NotStored)).boxed(),
    }
}

/// If its topic cannot be learnt just now, Feishu is asked to deliver the message again.
async fn place(api: &Api, inbox: &Arc<dyn Inbox>, message: crate::Message) -> Answer {
    match history::place(api, message).await {
        Ok(message) => event_answer(hand_over(inbox.clone(), Incoming::Message(message)).await),
        Err(error) => {
            tracing::warn!("cannot learn the topic of a message: {}", error.cause);
            Answer::Failed
        }
    }
}

fn event_answer(receipt: Receipt) -> Answer {
    if receipt == Receipt::NotStored { Answer::Failed } else { Answer::Taken }
}

/// There is no receipt when the inbox is still busy with the click.
fn click_answer(receipt: Option<Receipt>) -> Answer {
    let toast =
        |kind: &str, content: String| Answer::Callback(json!({ "toast": { "type": kind, "content": content } }));
    match receipt {
        Some(Receipt::Taken) => Answer::Callback(json!({})),
        Some(Receipt::Toast { text, failed }) => toast(if failed { "error" } else { "success" }, text),
        Some(Receipt::NotStored) => Answer::Failed,
        None => toast("warning", text::click_is_slow()),
    }
}

#[cfg(test)]
mod tests {
    use agentbot_model::MessageId;
    use agentbot_model::control::LinkState;
    use tokio::sync::{Semaphore, mpsc};

    use super::*;

    /// Tells when it begins and ends with an event, and ends only when it is let.
    struct Slow {
        steps: mpsc::UnboundedSender<(&'static str, Incoming)>,
        permits: Semaphore,
    }

    #[async_trait::async_trait]
    impl Inbox for Slow {
        async fn receive(&self, event: Incoming) -> Receipt {
            self.steps.send(("begun", event.clone())).unwrap();
            self.permits.acquire().await.unwrap().forget();
            self.steps.send(("stored", event)).unwrap();
            Receipt::Taken
        }

        fn link_changed(&self, _: LinkState, _: Option<String>) {}

        fn heard(&self) {}
    }

    #[tokio::test]
    async fn events_begin_in_order_without_waiting_and_outlive_their_connection() {
        let (steps, mut seen) = mpsc::unbounded_channel();
        let inbox = Arc::new(Slow { steps, permits: Semaphore::new(0) });
        let events = ["a", "b", "c"].map(|id| Incoming::Recalled(MessageId(id.to_owned())));
        let mut receipts = events.clone().map(|event| hand_over(inbox.clone(), event));
        assert_eq!(events.clone().map(|_| seen.try_recv().unwrap()), events.clone().map(|event| ("begun", event)));
        assert_eq!(receipts.each_mut().map(FutureExt::now_or_never), [None, None, None]);
        drop(receipts);
        inbox.permits.add_permits(3);
        for event in events {
            assert_eq!(seen.recv().await, Some(("stored", event)));
        }
    }

    #[tokio::test]
    async fn a_card_is_held_until_a_moment_after_its_last_click_is_answered() {
        let (clicks, card) = (Clicks::default(), MessageId("om_card".to_owned()));
        let (first, second) = (clicks.hold(&card), clicks.hold(&card));
        assert!(clicks.is_settled(&MessageId("om_other".to_owned())));
        drop(first);
        second.answered();
        assert_eq!(clicks.settled(&card).now_or_never(), None);
        clicks.settled(&card).await;
    }
}
