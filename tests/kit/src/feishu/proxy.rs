//! An HTTP proxy in front of the fake. It opens no connection of its own, so it cannot reach anything else.

use std::io;

use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use base64::prelude::{BASE64_STANDARD, Engine};

use super::http::{Asked, accept, connection, respond};
use super::world::World;
use crate::server::{Server, Shared};

/// Takes `CONNECT` and requests in absolute form. See also [`super::Rules::proxy_only`].
pub struct Proxy {
    server: Server,
    relay: Relay,
}

#[derive(Clone)]
struct Relay {
    world: Shared<World>,
    /// As `user:password`.
    login: Option<String>,
    passed: Shared<Vec<String>>,
}

impl Proxy {
    pub(super) fn start(world: Shared<World>, password: Option<&str>) -> Proxy {
        let relay =
            Relay { world, login: password.map(|password| format!("user:{password}")), passed: Shared::default() };
        let served = relay.clone();
        let server = Server::start(async move |listener| {
            loop {
                let relay = served.clone();
                tokio::spawn(connection(accept(&listener).await, move |asked| relay.clone().pass(asked)));
            }
        });
        Proxy { server, relay }
    }

    /// The value for `HTTP_PROXY`, with the password if there is one.
    pub fn url(&self) -> String {
        let login = self.relay.login.as_ref().map(|login| format!("{login}@")).unwrap_or_default();
        format!("http://{login}{}", self.server.address)
    }

    /// What it let through, such as `POST /callback/ws/endpoint` or `CONNECT`.
    pub fn passed(&self) -> Vec<String> {
        self.relay.passed.lock().clone()
    }
}

impl Relay {
    async fn pass(self, asked: Asked) -> io::Result<Response> {
        let given = asked.headers().get("proxy-authorization");
        let expected = self.login.map(|login| format!("Basic {}", BASE64_STANDARD.encode(login)));
        if expected.is_some_and(|expected| given.is_none_or(|given| *given != expected)) {
            return Ok((StatusCode::PROXY_AUTHENTICATION_REQUIRED, [("proxy-authenticate", "Basic")]).into_response());
        }
        if asked.uri().authority().is_none_or(|target| *target != self.world.lock().address) {
            return Ok(StatusCode::FORBIDDEN.into_response());
        }
        self.passed.lock().push(format!("{} {}", asked.method(), asked.uri().path()).trim_end().into());
        if asked.method() != Method::CONNECT {
            return respond(self.world, asked).await;
        }
        tokio::spawn(async move {
            if let Ok(tunnel) = hyper::upgrade::on(asked).await {
                connection(tunnel, move |asked| respond(self.world.clone(), asked)).await;
            }
        });
        Ok(StatusCode::OK.into_response())
    }
}
