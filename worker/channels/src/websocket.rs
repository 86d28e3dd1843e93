//! WebSockets opened through the HTTP client, so that they share its proxy and TLS roots.

use std::time::Duration;

use agentbot_model::text::channel as text;
use futures_util::SinkExt;
use reqwest::header::{self, HeaderMap};
use reqwest::{Method, StatusCode, Upgraded, Url};
use tokio::time::timeout;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};

use crate::http::Http;

const WRITE_TIME: Duration = Duration::from_secs(10);
/// A goodbye is a courtesy, and the next connection waits for it.
const CLOSE_TIME: Duration = Duration::from_millis(200);
const READ_BUFFER: usize = 16 * 1024;

pub type Socket = WebSocketStream<Upgraded>;

pub enum OpenError {
    Failed(String),
    Declined { status: StatusCode, headers: HeaderMap, proxy: Option<String> },
}

pub async fn open(http: &Http, mut url: Url) -> Result<Socket, OpenError> {
    let scheme = if matches!(url.scheme(), "ws" | "http") { "http" } else { "https" };
    url.set_scheme(scheme).map_err(|()| OpenError::Failed(text::bad_handshake()))?;
    let key = generate_key();
    let request = http
        .request(Method::GET, url.clone())
        .header(header::CONNECTION, "Upgrade")
        .header(header::UPGRADE, "websocket")
        .header(header::SEC_WEBSOCKET_VERSION, "13")
        .header(header::SEC_WEBSOCKET_KEY, &key);
    let failed = |error| OpenError::Failed(http.explain(&url, error).cause);
    let response = request.send().await.map_err(failed)?;
    if response.status() != StatusCode::SWITCHING_PROTOCOLS {
        let (status, headers) = (response.status(), response.headers().clone());
        return Err(OpenError::Declined { status, headers, proxy: http.proxy(&url) });
    }
    let accept = response.headers().get(header::SEC_WEBSOCKET_ACCEPT);
    if accept.is_none_or(|accept| *accept != derive_accept_key(key.as_bytes())) {
        return Err(OpenError::Failed(text::bad_handshake()));
    }
    let stream = response.upgrade().await.map_err(failed)?;
    let config = WebSocketConfig::default().read_buffer_size(READ_BUFFER);
    Ok(WebSocketStream::from_raw_socket(stream, Role::Client, Some(config)).await)
}

/// Fails with the cause, for people.
pub async fn write(socket: &mut Socket, message: Message) -> Result<(), String> {
    timeout(WRITE_TIME, socket.send(message)).await.map_err(|_| text::link_silent())?.map_err(text::link_broke)
}

pub async fn close(mut socket: Socket) {
    let _ = timeout(CLOSE_TIME, socket.close(None)).await;
}
