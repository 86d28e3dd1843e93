//! Routing, credentials and rate limits.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::world::World;
use super::{APP_SECRET, BOT};

/// A kind of call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Token,
    BotInfo,
    /// Asks for the long connection's address.
    Endpoint,
    /// Opens the long connection.
    Connect,
    /// Makes a new message, whether as a reply or not.
    Send,
    Patch,
    Get,
    List,
    Download,
    React,
    Unreact,
    UploadImage,
    UploadFile,
    CreateChat,
    DissolveChat,
    Unknown,
}

#[derive(Clone, Debug)]
pub struct Call {
    pub kind: Kind,
    /// The path and the query.
    pub target: String,
    pub body: Value,
    /// `None` when the connection was closed without a reply.
    pub status: Option<u16>,
    /// Feishu's own code, or 0.
    pub code: i64,
    /// When it arrived.
    pub at: Instant,
}

pub(super) struct Request {
    pub head: axum::http::request::Parts,
    pub query: HashMap<String, String>,
    pub body: Value,
    pub bytes: axum::body::Bytes,
}

#[derive(Debug)]
pub(super) struct Error {
    pub status: u16,
    pub code: i64,
    pub message: String,
    clients_fault: bool,
}

pub(super) type Outcome<T = Value> = Result<T, Error>;

impl Error {
    /// The request was wrong.
    pub fn refused(code: i64, message: impl ToString) -> Error {
        Error { status: 400, code, message: message.to_string(), clients_fault: true }
    }

    /// The request was right, but the world is against it.
    pub fn unlucky(code: i64, message: &str) -> Error {
        Error { clients_fault: false, ..Error::refused(code, message) }
    }

    pub fn under(self, status: u16) -> Error {
        Error { status, ..self }
    }
}

pub(super) fn require(condition: bool, code: i64, message: &str) -> Outcome<()> {
    if condition { Ok(()) } else { Err(Error::refused(code, message)) }
}

impl Request {
    pub fn kind(&self) -> Kind {
        match (self.head.method.as_str(), self.path().as_slice()) {
            ("POST", ["open-apis", "auth", "v3", "tenant_access_token", "internal"]) => Kind::Token,
            ("GET", ["open-apis", "bot", "v3", "info"]) => Kind::BotInfo,
            ("POST", ["callback", "ws", "endpoint"]) => Kind::Endpoint,
            ("GET", ["ws", "v2"]) => Kind::Connect,
            ("POST", ["open-apis", "im", "v1", "images"]) => Kind::UploadImage,
            ("POST", ["open-apis", "im", "v1", "files"]) => Kind::UploadFile,
            ("POST", ["open-apis", "im", "v1", "chats"]) => Kind::CreateChat,
            ("DELETE", ["open-apis", "im", "v1", "chats", _]) => Kind::DissolveChat,
            (method, ["open-apis", "im", "v1", "messages", rest @ ..]) => match (method, rest) {
                ("POST", [] | [_, "reply"]) => Kind::Send,
                ("PATCH", [_]) => Kind::Patch,
                ("GET", [_]) => Kind::Get,
                ("GET", [_, "resources", _]) => Kind::Download,
                ("GET", []) => Kind::List,
                ("POST", [_, "reactions"]) => Kind::React,
                ("DELETE", [_, "reactions", _]) => Kind::Unreact,
                _ => Kind::Unknown,
            },
            _ => Kind::Unknown,
        }
    }

    pub fn path(&self) -> Vec<&str> {
        self.head.uri.path().split('/').skip(1).collect()
    }

    pub fn header(&self, name: &str) -> &str {
        self.head.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }

    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.query.get(name).map(String::as_str)
    }
}

impl World {
    pub fn handle(&mut self, request: &Request) -> Outcome {
        let kind = request.kind();
        if matches!(kind, Kind::Token | Kind::Endpoint | Kind::Send | Kind::Patch | Kind::React | Kind::CreateChat) {
            let is_json = request.header("content-type").starts_with("application/json") && request.body.is_object();
            require(is_json, 9499, "the body is not application/json")?;
        }
        let handler = match kind {
            Kind::Token => return self.token(&request.body),
            Kind::Endpoint => return self.endpoint(&request.body),
            Kind::Connect | Kind::Download | Kind::Unknown => {
                return Err(Error::refused(404, "page not found").under(404));
            }
            Kind::BotInfo => {
                self.admit(request)?;
                let bot = json!({"open_id": BOT, "app_name": "bot", "avatar_url": "", "activate_status": 2});
                return Ok(json!({"code": 0, "msg": "ok", "bot": bot}));
            }
            Kind::Send => World::send,
            Kind::Patch => World::patch,
            Kind::Get => World::get,
            Kind::List => World::list,
            Kind::React => World::react,
            Kind::Unreact => World::unreact,
            Kind::UploadImage => World::upload_image,
            Kind::UploadFile => World::upload_file,
            Kind::CreateChat => World::create_chat,
            Kind::DissolveChat => World::dissolve_chat,
        };
        self.admit(request)?;
        Ok(json!({"code": 0, "msg": "success", "data": handler(self, request)?}))
    }

    pub fn note(&mut self, context: &str, error: &Error) {
        if error.clients_fault {
            self.refusals.push(format!("{context}: {} {}", error.code, error.message));
        }
    }

    fn token(&mut self, body: &Value) -> Outcome {
        require(body["app_id"] == self.app_id, 10003, "invalid param").map_err(|error| error.under(200))?;
        require(body["app_secret"] == APP_SECRET, 10014, "app secret invalid").map_err(|error| error.under(200))?;
        let now = Instant::now();
        if self.tokens.last().is_none_or(|(_, expires)| *expires < now + Duration::from_secs(1800)) {
            let token = self.new_id("t-g1044fakeTenantToken");
            self.tokens.push((token, now + self.rules.token_lifetime));
        }
        let (token, expires) = self.tokens.last().unwrap();
        Ok(json!({"code": 0, "msg": "ok", "tenant_access_token": token, "expire": (*expires - now).as_secs()}))
    }

    fn endpoint(&mut self, body: &Value) -> Outcome {
        let known = body["AppID"] == self.app_id && body["AppSecret"] == APP_SECRET;
        require(known, 1000040345, "app_id or app_secret is invalid").map_err(|error| error.under(200))?;
        Ok(json!({"code": 0, "msg": "", "data": {"URL": self.new_socket_url(), "ClientConfig": self.client_config()}}))
    }

    /// Checks the token and the endpoint's own rate limits.
    pub fn admit(&mut self, request: &Request) -> Outcome<()> {
        let token = request.header("authorization").strip_prefix("Bearer ");
        let token = token.ok_or(Error::refused(99991661, "Missing access token for authorization"))?;
        if !self.tokens.iter().any(|(known, expires)| known == token && Instant::now() < *expires) {
            let error = Error::unlucky(99991663, "Invalid access token for authorization");
            return Err(error.under(self.rules.bad_token_status));
        }
        let kind = request.kind();
        if self.within(format!("{kind:?} a second"), 50, 1) && self.within(format!("{kind:?} a minute"), 1000, 60) {
            return Ok(());
        }
        Err(Error::unlucky(99991400, "request trigger frequency limit").under(429))
    }

    /// Five sends a second to one chat, or five updates of one message.
    pub fn pace(&mut self, id: &str) -> Outcome<()> {
        if self.within(id.into(), 5, 1) { Ok(()) } else { Err(Error::unlucky(230020, "frequency limit")) }
    }

    fn within(&mut self, what: String, limit: usize, seconds: u64) -> bool {
        let times = self.rates.entry(what).or_default();
        times.retain(|time| time.elapsed() < Duration::from_secs(seconds));
        let allowed = times.len() < limit || !self.rules.rate_limits;
        times.extend(allowed.then(Instant::now));
        allowed
    }
}
