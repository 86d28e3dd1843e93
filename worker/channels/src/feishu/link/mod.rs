//! The long connection, on which events and clicks arrive.

mod clicks;
mod frame;
mod session;

use std::convert::Infallible;
use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use agentbot_model::control::LinkState;
use agentbot_model::text::channel as text;
use reqwest::header::HeaderMap;
use reqwest::{Method, StatusCode, Url};
use secrecy::ExposeSecret;
use serde::Deserialize;
use serde_json::json;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};

use super::api::Api;
use super::client::{Client, Data, Request, header};
use super::error::{ApiError, Rejection, TOO_MANY_CONNECTIONS};
use crate::reconnect::{Ended, backoff};
use crate::websocket::{self, OpenError, Socket};
use crate::{Inbox, Refusal, SendError};
pub use clicks::Clicks;
use session::Session;

const USUAL_PING_INTERVAL: Duration = Duration::from_secs(120);
/// How long the first events wait for the bot's id. Feishu wants them acknowledged within 3 s.
const IDENTITY_WAIT: Duration = Duration::from_secs(2);

/// The newest result of looking up the bot's id.
type Lookup = Option<Result<(), SendError>>;

struct Connection {
    socket: Socket,
    service: i32,
    ping_interval: Duration,
}

#[derive(Deserialize)]
struct Endpoint {
    /// Holds credentials.
    #[serde(rename = "URL")]
    url: String,
    #[serde(rename = "ClientConfig")]
    config: Option<ClientConfig>,
}

#[derive(Deserialize)]
struct ClientConfig {
    #[serde(rename = "PingInterval")]
    seconds: Option<f64>,
}

impl ClientConfig {
    fn ping_interval(&self) -> Option<Duration> {
        self.seconds.filter(|&seconds| seconds > 0.0).map(|seconds| Duration::from_secs_f64(seconds.clamp(0.1, 600.0)))
    }
}

/// Connects, and serves the connection until it ends. Token and identity are fetched meanwhile.
pub async fn attempt(api: &Api, clicks: &Clicks, inbox: &Arc<dyn Inbox>) -> Ended {
    let lookup = watch::Sender::new(None);
    let serve = async {
        let mut connection = match connect(&api.client).await {
            Ok(connection) => connection,
            Err(ended) => return ended,
        };
        let _ = timeout(IDENTITY_WAIT, lookup.subscribe().wait_for(Option::is_some)).await;
        let opened = Instant::now();
        let session = Session::new(&mut connection, api, clicks, inbox);
        let Err(cause) = tokio::select! {
            biased;
            never = report(lookup.subscribe(), &**inbox) => match never {},
            ended = session.run() => ended,
        };
        websocket::close(connection.socket).await;
        Ended::Dropped { after: opened.elapsed(), cause }
    };
    tokio::select! {
        biased;
        never = identify(api, &lookup) => match never {},
        ended = serve => ended,
    }
}

async fn identify(api: &Api, lookup: &watch::Sender<Lookup>) -> Infallible {
    for pause in backoff(Duration::from_millis(500), Duration::from_secs(60)) {
        let result = api.identify().await;
        let known = result.is_ok();
        lookup.send_if_modified(|last| last.replace(result.clone()) != Some(result));
        if known {
            break;
        }
        sleep(pause).await;
    }
    pending().await
}

/// Reports the state of an open connection.
async fn report(mut lookup: watch::Receiver<Lookup>, inbox: &dyn Inbox) -> Infallible {
    lookup.mark_changed();
    while lookup.changed().await.is_ok() {
        let result = lookup.borrow_and_update().clone();
        match result {
            Some(Ok(())) => inbox.link_changed(LinkState::Connected, None),
            Some(Err(error)) => inbox.link_changed(LinkState::Degraded, Some(text::feishu_no_identity(error.cause))),
            None => {}
        }
    }
    pending().await
}

async fn connect(client: &Client) -> Result<Connection, Ended> {
    let request = Request::new(Method::POST, &["callback", "ws", "endpoint"])
        .body(json!({ "AppID": client.app_id, "AppSecret": client.app_secret.expose_secret() }));
    let Data::<Endpoint> { data: endpoint } = client.call(&request, None).await.map_err(no_endpoint)?;
    let url = Url::parse(&endpoint.url).map_err(|_| Ended::Failed(text::feishu_unreadable()))?;
    let service = url.query_pairs().find(|(name, _)| name == "service_id").and_then(|(_, id)| id.parse().ok());
    let socket = websocket::open(&client.http, url).await.map_err(|error| match error {
        OpenError::Failed(cause) => Ended::Failed(cause),
        OpenError::Declined { status, headers, proxy } => declined(status, &headers, proxy),
    })?;
    tracing::info!("the Feishu connection is open");
    let ping_interval = endpoint.config.and_then(|config| config.ping_interval()).unwrap_or(USUAL_PING_INTERVAL);
    Ok(Connection { socket, service: service.unwrap_or_default(), ping_interval })
}

fn no_endpoint(error: ApiError) -> Ended {
    const BUSY: i64 = 1;
    const SERVER_FAULT: i64 = 1000040343;
    let SendError { refusal, cause } = error.clone().into();
    match error {
        ApiError::Rejected(rejection @ Rejection { status: StatusCode::OK, code: Some(code), .. })
            if !matches!(code, BUSY | SERVER_FAULT) && refusal != Refusal::Unknown =>
        {
            Ended::Refused(rejection.cause_with_advice())
        }
        _ => Ended::Failed(cause),
    }
}

fn declined(status: StatusCode, headers: &HeaderMap, proxy: Option<String>) -> Ended {
    let number = |name| header(headers, name).and_then(|value| value.parse::<i64>().ok());
    let (handshake, auth) = (number("handshake-status"), number("handshake-autherrcode"));
    let message = header(headers, "handshake-msg").or(status.canonical_reason()).unwrap_or_default().to_owned();
    let rejection = Rejection { status, code: auth.or(handshake), message, wait: None, proxy };
    match (handshake, auth) {
        (Some(403), _) | (Some(514), Some(TOO_MANY_CONNECTIONS)) => Ended::Refused(rejection.cause_with_advice()),
        _ => Ended::Failed(rejection.cause()),
    }
}
