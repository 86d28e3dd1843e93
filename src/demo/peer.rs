//! The client, as the demo agent speaks to it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use agent_client_protocol_schema::v1::{
    Error, JsonRpcMessage, Notification, Request, RequestId, RequestPermissionOutcome, RequestPermissionRequest,
    RequestPermissionResponse, Response, SessionNotification,
};
use serde::Serialize;
use tokio::sync::oneshot;

use crate::lines;

type Questions = HashMap<RequestId, oneshot::Sender<RequestPermissionResponse>>;

#[derive(Clone, Default)]
pub struct Peer(Arc<Mutex<Questions>>);

impl Peer {
    /// `None` if the client answers with an error.
    pub async fn ask(&self, question: RequestPermissionRequest) -> Option<RequestPermissionOutcome> {
        let id = RequestId::Str(uuid::Uuid::new_v4().to_string());
        let (answer, answered) = oneshot::channel();
        self.questions().insert(id.clone(), answer);
        send(Request { id, method: "session/request_permission".into(), params: Some(question) });
        answered.await.ok().map(|response| response.outcome)
    }

    pub fn answered(&self, id: &RequestId, response: Option<RequestPermissionResponse>) {
        if let (Some(answer), Some(response)) = (self.questions().remove(id), response) {
            let _ = answer.send(response);
        }
    }

    fn questions(&self) -> MutexGuard<'_, Questions> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub fn notify(update: SessionNotification) {
    send(Notification { method: "session/update".into(), params: Some(update) });
}

pub fn respond<T: Serialize>(id: RequestId, result: Result<T, Error>) {
    send(Response::new(id, result));
}

fn send(message: impl Serialize) {
    lines::report(&JsonRpcMessage::wrap(message));
}
