//! The long connection's frames, and what makes a client's frame right.

use base64::prelude::{BASE64_STANDARD, Engine};
use prost::Message;
use serde_json::Value;

pub(super) const SERVICE: i32 = 33_554_678;
pub(super) const CONTROL: i32 = 0;
pub(super) const DATA: i32 = 1;

/// Fields 1 to 4 are required. They are optional here so that a missing one shows.
#[derive(Clone, PartialEq, Message)]
pub(super) struct Frame {
    #[prost(uint64, optional, tag = "1")]
    pub seq_id: Option<u64>,
    #[prost(uint64, optional, tag = "2")]
    pub log_id: Option<u64>,
    #[prost(int32, optional, tag = "3")]
    pub service: Option<i32>,
    #[prost(int32, optional, tag = "4")]
    pub method: Option<i32>,
    #[prost(message, repeated, tag = "5")]
    pub headers: Vec<Header>,
    #[prost(string, optional, tag = "6")]
    pub payload_encoding: Option<String>,
    #[prost(string, optional, tag = "7")]
    pub payload_type: Option<String>,
    #[prost(bytes = "vec", optional, tag = "8")]
    pub payload: Option<Vec<u8>>,
    #[prost(string, optional, tag = "9")]
    pub log_id_new: Option<String>,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Header {
    #[prost(string, optional, tag = "1")]
    pub key: Option<String>,
    #[prost(string, optional, tag = "2")]
    pub value: Option<String>,
}

impl Frame {
    pub fn new(method: i32, headers: &[(&str, &str)], payload: &[u8]) -> Frame {
        let header = |&(key, value): &(&str, &str)| Header { key: Some(key.into()), value: Some(value.into()) };
        Frame {
            seq_id: Some(0),
            log_id: Some(0),
            service: Some(SERVICE),
            method: Some(method),
            headers: headers.iter().map(header).collect(),
            payload: Some(payload.into()),
            ..Frame::default()
        }
    }

    /// The frames of one event, last part first. The cuts ignore where characters end.
    pub fn event(transfer: u64, payload: &[u8], parts: usize) -> Vec<Frame> {
        let (id, sum) = (format!("transfer-{transfer}"), parts.to_string());
        let part = |seq: usize| {
            let bytes = &payload[payload.len() * seq / parts..payload.len() * (seq + 1) / parts];
            let seq = seq.to_string();
            let headers = [
                ("type", "event"),
                ("message_id", &id),
                ("sum", &sum),
                ("seq", &seq),
                ("trace_id", &id),
                ("instance_id", "i-1"),
            ];
            Frame {
                seq_id: Some(transfer),
                // Too large for an i64, yet exact in the f64 that the Node.js SDK passes it through.
                log_id: Some((1 << 63) + (transfer << 11)),
                payload_encoding: Some("json".into()),
                payload_type: Some("application/json".into()),
                log_id_new: Some(format!("log-{transfer}")),
                ..Frame::new(DATA, &headers, bytes)
            }
        };
        (0..parts).rev().map(part).collect()
    }

    pub fn parse(bytes: &[u8]) -> Result<Frame, String> {
        let frame = Frame::decode(bytes).map_err(|error| error.to_string())?;
        let whole = frame.seq_id.and(frame.log_id).and(frame.service).and(frame.method).is_some()
            && frame.headers.iter().all(|header| header.key.is_some() && header.value.is_some());
        if whole { Ok(frame) } else { Err(format!("a required field is missing in {frame:?}")) }
    }

    pub fn header(&self, key: &str) -> Option<&str> {
        self.headers.iter().find(|header| header.key() == key).map(Header::value)
    }

    /// Reads this frame as the acknowledgement of `sent`: its data (or null) on success, `None` on a stated failure.
    pub fn acknowledges(&self, sent: &Frame) -> Result<Option<Value>, String> {
        let mut kept = Frame { payload: sent.payload.clone(), ..self.clone() };
        kept.headers.retain(|header| header.key() != "biz_rt");
        if kept != *sent || self.header("biz_rt").is_none_or(|time| time.parse::<i64>().is_err()) {
            return Err(format!("an acknowledgement must be the last frame of its event, with biz_rt added: {self:?}"));
        }
        let payload: Value = serde_json::from_slice(self.payload()).unwrap_or_default();
        let decoded = |data: &Value| serde_json::from_slice(&BASE64_STANDARD.decode(data.as_str()?).ok()?).ok();
        match (payload["code"].as_u64(), &payload["data"]) {
            (Some(500), _) => Ok(None),
            (Some(200), Value::Null) => Ok(Some(Value::Null)),
            (Some(200), data) => decoded(data).map(Some).ok_or(format!("data is not JSON in padded base64: {data}")),
            _ => Err(format!("the code of an acknowledgement is neither 200 nor 500: {payload}")),
        }
    }
}
