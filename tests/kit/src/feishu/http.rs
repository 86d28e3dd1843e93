//! Connections, and the faults that strike a call around its handling.

use std::io;
use std::time::Instant;

use axum::Json;
use axum::body::Body;
use axum::extract::Query;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use hyper::body::Incoming;
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tokio::net::{TcpListener, TcpStream};

use super::api::{Error, Kind, Request};
use super::faults::Effect;
use super::world::World;
use super::{Call, downloads, link};
use crate::server::Shared;

pub(super) type Asked = hyper::Request<Incoming>;

pub(super) async fn serve(listener: TcpListener, world: Shared<World>) {
    loop {
        let (stream, world) = (accept(&listener).await, world.clone());
        if !world.lock().rules.proxy_only {
            tokio::spawn(connection(stream, move |request| respond(world.clone(), request)));
        }
    }
}

pub(super) async fn accept(listener: &TcpListener) -> TokioIo<TcpStream> {
    let (stream, _) = listener.accept().await.unwrap();
    let _ = stream.set_nodelay(true);
    TokioIo::new(stream)
}

/// An error from `respond` closes the connection without a reply.
pub(super) async fn connection<F: Future<Output = io::Result<Response>>>(
    stream: impl hyper::rt::Read + hyper::rt::Write + Unpin + Send + 'static,
    respond: impl Fn(Asked) -> F,
) {
    let service = hyper::service::service_fn(respond);
    let _ = hyper::server::conn::http1::Builder::new().serve_connection(stream, service).with_upgrades().await;
}

pub(super) async fn respond(world: Shared<World>, asked: Asked) -> io::Result<Response> {
    let (head, body) = asked.into_parts();
    let bytes = axum::body::to_bytes(Body::new(body), usize::MAX).await.map_err(io::Error::other)?;
    let request = Request {
        query: Query::try_from_uri(&head.uri).map(|query| query.0).unwrap_or_default(),
        body: serde_json::from_slice(&bytes).unwrap_or(Value::Null),
        bytes,
        head,
    };
    // As on a real server, a call that has arrived goes on when its client leaves.
    tokio::spawn(perform(world, request)).await?.ok_or(io::ErrorKind::ConnectionAborted.into())
}

async fn perform(world: Shared<World>, request: Request) -> Option<Response> {
    let target = request.head.uri.path_and_query().map(ToString::to_string).unwrap_or_default();
    let mut call =
        Call { kind: request.kind(), target, body: request.body.clone(), status: None, code: 0, at: Instant::now() };
    let one_way = world.lock().rules.round_trip / 2;
    let fault = world.lock().faults.for_call(&call);
    match &fault {
        Some(Effect::Delay(by)) => tokio::time::sleep(*by).await,
        Some(Effect::Hold(gate)) => gate.pass().await,
        _ => {}
    }
    travel(one_way).await;
    let outcome = match &fault {
        Some(Effect::LoseCall) => None,
        Some(Effect::Status(status)) => Some(Ok((code(*status), "The gateway failed").into_response())),
        Some(Effect::Code { status, code, message }) => Some(Err(Error::unlucky(*code, message).under(*status))),
        Some(Effect::Stall(gate)) => {
            Some(world.lock().download(&request).map(|bytes| downloads::in_halves(bytes, gate.clone())))
        }
        _ if call.kind == Kind::Download => Some(world.lock().download(&request).map(IntoResponse::into_response)),
        _ if call.kind == Kind::Connect => Some(link::upgrade(&world, request)),
        _ => Some(world.lock().handle(&request).map(|reply| Json(reply).into_response())),
    };
    if let Some(Err(error)) = &outcome {
        call.code = error.code;
        world.lock().note(&call.target, error);
    }
    let response = outcome.filter(|_| !matches!(fault, Some(Effect::LoseReply))).map(IntoResponse::into_response);
    call.status = response.as_ref().map(|response| response.status().as_u16());
    world.lock().calls.push(call);
    if let Some(Effect::HoldReply(gate)) = &fault {
        gate.pass().await;
    }
    travel(one_way).await;
    response.map(|response| ([("x-tt-logid", "20260101000000FAKE")], response).into_response())
}

/// Even a sleep of zero would add the timer's millisecond to every call.
async fn travel(time: std::time::Duration) {
    if !time.is_zero() {
        tokio::time::sleep(time).await;
    }
}

fn code(status: u16) -> StatusCode {
    StatusCode::from_u16(status).unwrap()
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let reply = (code(self.status), Json(json!({"code": self.code, "msg": self.message, "data": {}})));
        match self.code {
            99991400 => ([("x-ogw-ratelimit-limit", "50"), ("x-ogw-ratelimit-reset", "1")], reply).into_response(),
            _ => reply.into_response(),
        }
    }
}
