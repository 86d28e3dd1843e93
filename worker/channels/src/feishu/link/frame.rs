//! The long connection's frames, and the joining of events that come in several.

use std::collections::VecDeque;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use tokio::time::Instant;

const CONTROL: i32 = 0;

const MOST_PARTS: usize = 1024;
const MOST_SETS: usize = 64;
/// Of all unfinished events together.
const MOST_BYTES: usize = 16 << 20;
const PATIENCE: Duration = Duration::from_secs(10);

/// A proto2 message: the first four fields are written even when they are zero.
#[derive(Clone, PartialEq, prost::Message)]
pub struct Frame {
    #[prost(uint64, required, tag = "1")]
    seq_id: u64,
    #[prost(uint64, required, tag = "2")]
    log_id: u64,
    #[prost(int32, required, tag = "3")]
    service: i32,
    #[prost(int32, required, tag = "4")]
    method: i32,
    #[prost(message, repeated, tag = "5")]
    headers: Vec<Header>,
    #[prost(string, optional, tag = "6")]
    payload_encoding: Option<String>,
    #[prost(string, optional, tag = "7")]
    payload_type: Option<String>,
    #[prost(bytes = "vec", optional, tag = "8")]
    pub payload: Option<Vec<u8>>,
    #[prost(string, optional, tag = "9")]
    log_id_new: Option<String>,
}

#[derive(Clone, PartialEq, prost::Message)]
struct Header {
    #[prost(string, required, tag = "1")]
    key: String,
    #[prost(string, required, tag = "2")]
    value: String,
}

/// What an acknowledgement says.
#[derive(Debug, PartialEq)]
pub enum Answer {
    Taken,
    /// For a click, with what to show.
    Callback(Value),
    Failed,
}

impl Frame {
    pub fn ping(service: i32) -> Self {
        Self { service, method: CONTROL, ..Self::default() }.with("type", "ping")
    }

    fn with(mut self, key: &str, value: &str) -> Self {
        self.headers.push(Header { key: key.to_owned(), value: value.to_owned() });
        self
    }

    pub fn is_control(&self) -> bool {
        self.method == CONTROL
    }

    fn header(&self, key: &str) -> Option<&str> {
        self.headers.iter().find(|header| header.key == key).map(|header| header.value.as_str())
    }

    pub fn acknowledgement(self, answer: &Answer, took: Duration) -> Self {
        let payload = match answer {
            Answer::Taken => json!({ "code": 200 }),
            Answer::Callback(response) => json!({ "code": 200, "data": BASE64_STANDARD.encode(response.to_string()) }),
            Answer::Failed => json!({ "code": 500 }),
        };
        Self { payload: Some(payload.to_string().into_bytes()), ..self }.with("biz_rt", &took.as_millis().to_string())
    }
}

/// Unfinished events, the oldest first. One that is dropped is not acknowledged, so Feishu sends it again.
#[derive(Default)]
pub struct Joiner(VecDeque<Set>);

struct Set {
    id: String,
    begun: Instant,
    parts: Vec<Option<Vec<u8>>>,
}

impl Joiner {
    /// Takes the frame's payload, and gives the whole event if this frame completes one.
    pub fn join(&mut self, frame: &mut Frame, now: Instant) -> Option<Vec<u8>> {
        let payload = frame.payload.take().unwrap_or_default();
        let sum = frame.header("sum").map_or(Ok(1), str::parse::<usize>).ok()?;
        if sum <= 1 {
            return Some(payload);
        }
        let seq = frame.header("seq")?.parse().ok().filter(|&seq: &usize| seq < sum && sum <= MOST_PARTS)?;
        let id = frame.header("message_id")?;
        self.0.retain(|set| now < set.begun + PATIENCE);
        let index = self.0.iter().position(|set| set.id == id && set.parts.len() == sum).unwrap_or_else(|| {
            self.0.push_back(Set { id: id.to_owned(), begun: now, parts: vec![None; sum] });
            self.0.len() - 1
        });
        let parts = &mut self.0[index].parts;
        parts[seq] = Some(payload);
        if parts.iter().all(Option::is_some) {
            return Some(self.0.remove(index)?.parts.into_iter().flatten().flatten().collect());
        }
        while self.0.len() > MOST_SETS || self.bytes() > MOST_BYTES {
            self.0.pop_front();
        }
        None
    }

    fn bytes(&self) -> usize {
        self.0.iter().flat_map(|set| &set.parts).flatten().map(Vec::len).sum()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use prost::Message;

    use super::*;
    use crate::testing::seeded;

    fn part(id: &str, seq: &str, sum: &str, payload: &[u8]) -> Frame {
        let frame = Frame { seq_id: 4, service: 7, method: 1, payload: Some(payload.to_vec()), ..Frame::default() };
        frame.with("message_id", id).with("seq", seq).with("sum", sum)
    }

    #[test]
    fn a_ping_writes_its_zero_fields() {
        assert_eq!(Frame::ping(7).encode_to_vec(), b"\x08\x00\x10\x00\x18\x07\x20\x00\x2a\x0c\x0a\x04type\x12\x04ping");
    }

    #[test]
    fn an_acknowledgement_keeps_the_frame_and_replaces_the_payload() {
        let answers: [(_, &[u8]); 3] = [
            (Answer::Taken, br#"{"code":200}"#),
            (Answer::Callback(json!({})), br#"{"code":200,"data":"e30="}"#),
            (Answer::Failed, br#"{"code":500}"#),
        ];
        for (answer, payload) in answers {
            let sent = part("a", "0", "1", b"event").acknowledgement(&answer, Duration::from_millis(12));
            assert_eq!(Frame::decode(&*sent.encode_to_vec()), Ok(part("a", "0", "1", payload).with("biz_rt", "12")));
        }
    }

    #[test]
    fn parts_join_as_bytes_in_any_order() {
        let (mut joiner, now) = (Joiner::default(), Instant::now());
        let (head, tail) = "汉".as_bytes().split_at(1);
        let frames =
            [("a", "1", tail), ("b", "0", b"x"), ("a", "1", tail), ("a", "2", b"out of range"), ("a", "0", head)];
        let joined = frames.map(|(id, seq, payload)| joiner.join(&mut part(id, seq, "2", payload), now));
        assert_eq!(joined, [None, None, None, None, Some("汉".into())]);
        assert_eq!(joiner.join(&mut part("b", "1", "2", b"late"), now + PATIENCE), None);
    }

    #[test]
    fn unfinished_events_are_bounded() {
        let (mut joiner, now) = (Joiner::default(), Instant::now());
        for (count, size, kept) in [(200, 1, MOST_SETS), (20, 1 << 20, 16)] {
            for id in 0..count {
                joiner.join(&mut part(&format!("{size} {id}"), "0", "2", &vec![0; size]), now);
            }
            assert_eq!(joiner.0.len(), kept);
        }
        assert_eq!(joiner.join(&mut part("huge", "0", "99999999999", b""), now), None);
    }

    proptest! {
        #![proptest_config(seeded(512))]

        #[test]
        fn no_bytes_panic_the_decoder(bytes in prop::collection::vec(prop_oneof![0..80u8, any::<u8>()], 0..40)) {
            if let Ok(mut frame) = Frame::decode(&*bytes) {
                Joiner::default().join(&mut frame, Instant::now());
            }
        }

        #[test]
        fn damaged_frames_never_panic(damage in prop::collection::vec((0..3u8, any::<prop::sample::Index>(), any::<u8>()), 1..20)) {
            let mut joiner = Joiner::default();
            for (seq, at, byte) in damage {
                let mut bytes = part("a", &seq.to_string(), "3", b"{}").encode_to_vec();
                *at.get_mut(&mut bytes) = byte;
                for bytes in [&bytes[..], &bytes[..at.index(bytes.len())]] {
                    if let Ok(mut frame) = Frame::decode(bytes) {
                        joiner.join(&mut frame, Instant::now());
                    }
                }
            }
        }
    }
}
