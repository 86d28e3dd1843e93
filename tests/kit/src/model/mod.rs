//! A scripted model server, for real agents.

mod request;
mod step;
mod stream;
#[cfg(test)]
mod tests;

use std::collections::{HashSet, VecDeque};
use std::convert::Infallible;

use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use futures_util::StreamExt;
use serde_json::{Value, json};

pub use request::{Api, Request};
use step::Action;
pub use step::Step;
use stream::Chunk;

use crate::server::{Server, Shared, serve_http};
use crate::wait::show;

/// Serves the OpenAI Responses, Chat Completions and Anthropic Messages APIs on loopback.
///
/// Each call takes the next step of the script that matches the newest user message that matches any. So a steer, or a
/// prompt to continue, goes on with the script in hand. With no script, or one that is used up, the answer is
/// `echo: ` and the newest prompt.
pub struct Model {
    server: Server,
    state: Shared<Scripts>,
}

#[derive(Default)]
struct Scripts {
    scripts: Vec<(String, VecDeque<Step>)>,
    requests: Vec<Request>,
    responses: usize,
    models: Vec<String>,
}

impl Model {
    pub fn start() -> Model {
        let state = Shared::default();
        let route = |api| post(move |state, headers, body| respond(api, state, headers, body));
        let router = Router::new()
            .route("/v1/responses", route(Api::Responses))
            .route("/v1/chat/completions", route(Api::Chat))
            .route("/v1/messages", route(Api::Messages))
            .route("/v1/models", get(list))
            .with_state(state.clone());
        Model { server: Server::start(|listener| serve_http(listener, router)), state }
    }

    /// Such as `http://127.0.0.1:40000`, without `/v1`.
    pub fn url(&self) -> String {
        self.server.url()
    }

    /// Adds a script for a prompt that contains `words`. Each step is used once: add it twice to play it twice.
    pub fn on(&self, words: &str, steps: impl IntoIterator<Item = Step>) {
        self.state.lock().scripts.push((words.into(), steps.into_iter().collect()));
    }

    /// Serves these at `/v1/models`, which until then is not found.
    pub fn list(&self, models: &[&str]) {
        self.state.lock().models = models.iter().map(|model| (*model).to_owned()).collect();
    }

    /// Every call so far, less the agents' side calls.
    pub fn requests(&self) -> Vec<Request> {
        self.state.lock().requests.clone()
    }

    /// How often a prompt that contains `words` was put to the model. History and retried calls do not count.
    pub fn times_prompted(&self, words: &str) -> usize {
        let state = self.state.lock();
        let places = state.requests.iter().flat_map(|request| {
            let fresh = request.prompts.iter().enumerate().skip(request.answered);
            fresh.filter(|(_, prompt)| prompt.contains(words)).map(|(place, _)| (&request.conversation, place))
        });
        places.collect::<HashSet<_>>().len()
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let line =
                |request: Request| format!("{:?}, last result {:?}", request.prompts, request.tool_results.last());
            show("calls of the model", self.requests().into_iter().map(line));
        }
    }
}

impl Scripts {
    fn next_step(&mut self, request: Request) -> (Step, usize) {
        self.responses += 1;
        if request.is_side_call() {
            return (Step::answer("A title"), self.responses);
        }
        let scripted = |prompt: &&String| self.scripts.iter().any(|(words, _)| prompt.contains(words));
        let step = request.prompts.iter().rfind(scripted).and_then(|prompt| {
            self.scripts.iter_mut().filter(|(words, _)| prompt.contains(words)).find_map(|(_, steps)| steps.pop_front())
        });
        let echo = Step::answer(&format!("echo: {}", request.prompts.last().map_or("", String::as_str)));
        self.requests.push(request);
        (step.unwrap_or(echo), self.responses)
    }
}

async fn list(State(state): State<Shared<Scripts>>) -> Response {
    let models: Vec<_> = state.lock().models.iter().map(|id| json!({"id": id, "object": "model"})).collect();
    if models.is_empty() {
        StatusCode::NOT_FOUND.into_response()
    } else {
        Json(json!({"data": models})).into_response()
    }
}

async fn respond(api: Api, State(state): State<Shared<Scripts>>, headers: HeaderMap, body: Json<Value>) -> Response {
    let (step, id) = state.lock().next_step(Request::parse(api, &headers, body.0));
    if let Some(gate) = &step.before {
        gate.pass().await;
    }
    if let Action::Fail { status, body } = step.action {
        return (StatusCode::from_u16(status).unwrap(), Json(body)).into_response();
    }
    let events = futures_util::stream::iter(stream::chunks(api, &step, id)).filter_map(async |chunk| match chunk {
        Chunk::Text(text) => Some(Ok::<_, Infallible>(text)),
        Chunk::Wait(gate) => {
            gate.pass().await;
            None
        }
    });
    ([(header::CONTENT_TYPE, "text/event-stream")], Body::from_stream(events)).into_response()
}
