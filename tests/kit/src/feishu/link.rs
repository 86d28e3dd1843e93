//! The long connection: sockets, events and their acknowledgements.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use futures_util::{SinkExt, StreamExt};
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use prost::Message as _;
use serde_json::{Value, json};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;
use tokio_tungstenite::tungstenite::protocol::{Message, Role};

use super::api::{Outcome, Request, require};
use super::faults::EventFault;
use super::frame::{CONTROL, Frame, SERVICE};
use super::world::{World, now_ms};
use crate::server::Shared;

pub(super) const CLICK: &str = "card.action.trigger";

#[derive(Default)]
pub(super) struct Link {
    sockets: Vec<Socket>,
    /// Each address opens one connection.
    tickets: HashSet<String>,
    pub events: Vec<Event>,
    transfers: HashMap<String, Transfer>,
    transferred: u64,
    pub connections: usize,
    pub pings: usize,
}

struct Socket {
    id: usize,
    /// Dropping it cuts the connection.
    frames: UnboundedSender<Frame>,
    silent: bool,
}

#[derive(Clone)]
pub(super) struct Event {
    pub envelope: Value,
    /// The message that it is about.
    pub message: Option<usize>,
    pub parts: usize,
    pub stage: Stage,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Stage {
    Waiting,
    Sent {
        socket: usize,
        at: Instant,
    },
    /// With a callback's answer, or null, and the time that it took.
    Acknowledged(Value, Duration),
    /// A callback is never sent again.
    Lost,
}

struct Transfer {
    event: usize,
    last_frame: Frame,
    at: Instant,
    acknowledgement_is_lost: bool,
}

impl Event {
    fn is_click(&self) -> bool {
        self.envelope["header"]["event_type"] == CLICK
    }
}

impl Link {
    pub fn open(&self) -> usize {
        self.sockets.iter().filter(|socket| !socket.frames.is_closed()).count()
    }

    pub fn unacknowledged(&self) -> usize {
        self.events.iter().filter(|event| matches!(event.stage, Stage::Waiting | Stage::Sent { .. })).count()
    }

    /// Each click, and what became of it.
    pub fn clicks(&self) -> Vec<String> {
        let line = |event: &Event| format!("{} {:?}", event.envelope["event"]["action"]["value"], event.stage);
        self.events.iter().filter(|event| event.is_click()).map(line).collect()
    }

    pub fn drop_sockets(&mut self) {
        self.sockets.clear();
    }

    pub fn go_silent(&mut self) {
        self.sockets.iter_mut().for_each(|socket| socket.silent = true);
    }

    pub fn is_being_clicked(&self, message: usize) -> bool {
        let unanswered = |event: &Event| matches!(event.stage, Stage::Sent { at, .. } if at.elapsed().as_secs() < 3);
        self.events.iter().any(|event| event.message == Some(message) && event.is_click() && unanswered(event))
    }

    fn live(&self) -> impl Iterator<Item = &Socket> + Clone {
        self.sockets.iter().filter(|socket| !socket.silent && !socket.frames.is_closed())
    }
}

impl World {
    pub fn client_config(&self) -> Value {
        let interval = self.rules.ping_interval;
        json!({"PingInterval": interval, "ReconnectNonce": 25, "ReconnectInterval": 90, "ReconnectCount": -1})
    }

    pub fn new_socket_url(&mut self) -> String {
        let ticket = self.new_id("secret-ticket-");
        self.link.tickets.insert(ticket.clone());
        format!("ws://{}/ws/v2?fpid=493&device_id=7001&service_id={SERVICE}&ticket={ticket}", self.address)
    }

    /// Queues an event and gives its index.
    pub fn emit(&mut self, event_type: &str, event: Value, message: Option<usize>, parts: usize) -> usize {
        let time = if event_type == CLICK { now_ms() * 1000 } else { now_ms() };
        let header = json!({"event_id": self.new_id("event-"), "event_type": event_type, "create_time": time.to_string(),
            "token": "", "app_id": self.app_id, "tenant_key": "tenant"});
        let envelope = json!({"schema": "2.0", "header": header, "event": event});
        let index = self.link.events.len();
        self.link.events.push(Event { envelope, message, parts, stage: Stage::Waiting });
        self.deliver();
        index
    }

    /// Sends, in order, what is new or overdue or went to a socket that has since died.
    fn deliver(&mut self) {
        for index in 0..self.link.events.len() {
            let event = &self.link.events[index];
            if let Stage::Sent { socket, at } = event.stage {
                let dead = self.link.live().all(|live| live.id != socket);
                if event.is_click() && dead {
                    self.link.events[index].stage = Stage::Lost;
                } else if !event.is_click() && (dead || at.elapsed() > self.rules.redelivery) {
                    self.link.events[index].stage = Stage::Waiting;
                }
            }
            if self.link.events[index].stage == Stage::Waiting && self.link.live().count() > 0 {
                self.transfer(index);
            }
        }
    }

    fn transfer(&mut self, index: usize) {
        let link = &mut self.link;
        link.transferred += 1;
        let event = link.events[index].clone();
        let fault = if event.is_click() { None } else { self.faults.for_event() };
        let frames = Frame::event(link.transferred, event.envelope.to_string().as_bytes(), event.parts);
        let last_frame = frames.last().unwrap().clone();
        let Some(socket) = link.live().cycle().nth(link.transferred as usize % link.sockets.len()) else { return };
        frames.into_iter().for_each(|frame| drop(socket.frames.send(frame)));
        let (socket, at) = (socket.id, Instant::now());
        link.events[index].stage = Stage::Sent { socket, at };
        let id = last_frame.header("message_id").unwrap().into();
        let acknowledgement_is_lost = fault == Some(EventFault::LoseAcknowledgement);
        link.transfers.insert(id, Transfer { event: index, last_frame, at, acknowledgement_is_lost });
        match fault {
            Some(EventFault::Repeat) => link.events.push(event),
            Some(EventFault::DropSocket) => link.drop_sockets(),
            _ => {}
        }
    }

    fn receive(&mut self, socket: usize, message: Message) -> Result<(), String> {
        let Some(frames) = self.link.live().find(|live| live.id == socket).map(|live| live.frames.clone()) else {
            return Ok(());
        };
        let frame = match message {
            Message::Binary(bytes) => Frame::parse(&bytes)?,
            Message::Text(text) => return Err(format!("a text message: {text}")),
            _ => return Ok(()),
        };
        if frame.method != Some(CONTROL) {
            return self.acknowledge(&frame);
        }
        if frame.header("type") != Some("ping") || frame.service != Some(SERVICE) {
            return Err(format!("not a ping for this service: {frame:?}"));
        }
        self.link.pings += 1;
        let _ = frames.send(Frame::new(CONTROL, &[("type", "pong")], self.client_config().to_string().as_bytes()));
        Ok(())
    }

    fn acknowledge(&mut self, frame: &Frame) -> Result<(), String> {
        let transfer = frame.header("message_id").and_then(|id| self.link.transfers.remove(id));
        let transfer = transfer.ok_or_else(|| format!("a second acknowledgement, or one of nothing: {frame:?}"))?;
        let answer = frame.acknowledges(&transfer.last_frame)?;
        let event = &mut self.link.events[transfer.event];
        match answer {
            Some(answer) if !transfer.acknowledgement_is_lost => {
                event.stage = Stage::Acknowledged(answer.clone(), transfer.at.elapsed());
                if let Some(message) = event.message.filter(|_| event.is_click()) {
                    self.answer_click(message, &answer)?;
                }
            }
            None if event.is_click() => event.stage = Stage::Lost,
            _ => {}
        }
        Ok(())
    }

    fn answer_click(&mut self, message: usize, answer: &Value) -> Result<(), String> {
        let right = |(name, value): (&String, &Value)| match name.as_str() {
            "toast" => {
                value["content"].is_string()
                    && ["info", "success", "warning", "error"].iter().any(|kind| value["type"] == *kind)
            }
            name => name == "card" && value["type"] == "raw" && value["data"].is_object(),
        };
        if !answer.is_null() && !answer.as_object().is_some_and(|answer| answer.iter().all(right)) {
            return Err(format!("200672 the answer to a click has the wrong shape: {answer}"));
        }
        if let Some(card) = answer.pointer("/card/data") {
            if card.to_string().len() > self.rules.card_bytes {
                return Err("200673 the card in the answer to a click is too large".into());
            }
            let version = super::content::check("interactive", card.clone(), &self.rules);
            self.replace(message, version.map_err(|error| format!("200673 {}", error.message))?);
        }
        Ok(())
    }
}

pub(super) async fn redeliver(world: Shared<World>) {
    loop {
        tokio::time::sleep(Duration::from_millis(25)).await;
        world.lock().deliver();
    }
}

pub(super) fn upgrade(world: &Shared<World>, mut request: Request) -> Outcome<Response> {
    let upgrade = request.head.extensions.remove::<OnUpgrade>();
    let key = request.header("sec-websocket-key");
    let asks =
        request.header("upgrade").eq_ignore_ascii_case("websocket") && request.header("sec-websocket-version") == "13";
    require(asks && key.len() == 24 && upgrade.is_some(), 400, "not a WebSocket handshake")?;
    let fresh = world.lock().link.tickets.remove(request.parameter("ticket").unwrap_or_default());
    require(fresh, 403, "the address was used before, or changed").map_err(|error| error.under(403))?;
    tokio::spawn(converse(world.clone(), upgrade.unwrap()));
    let accept = derive_accept_key(key.as_bytes());
    let headers = [("connection", "upgrade"), ("upgrade", "websocket"), ("sec-websocket-accept", &accept)];
    Ok((StatusCode::SWITCHING_PROTOCOLS, headers).into_response())
}

async fn converse(world: Shared<World>, upgrade: OnUpgrade) -> Option<()> {
    let mut stream = WebSocketStream::from_raw_socket(TokioIo::new(upgrade.await.ok()?), Role::Server, None).await;
    let (frames, mut outgoing) = unbounded_channel();
    let id = {
        let mut world = world.lock();
        if world.faults.down {
            return None;
        }
        world.link.connections += 1;
        let id = world.link.connections;
        world.link.sockets.retain(|socket| !socket.frames.is_closed());
        world.link.sockets.push(Socket { id, frames, silent: false });
        world.deliver();
        id
    };
    loop {
        tokio::select! {
            frame = outgoing.recv() => stream.send(Message::binary(frame?.encode_to_vec())).await.ok()?,
            message = stream.next() => {
                let mut world = world.lock();
                if let Err(refusal) = world.receive(id, message?.ok()?) {
                    world.refusals.push(format!("long connection: {refusal}"));
                }
            }
        }
    }
}
