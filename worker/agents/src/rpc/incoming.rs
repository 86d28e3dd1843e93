//! Reads a line's envelope, and leaves its body unparsed until something wants it.

use std::fmt;

use agentbot_model::Finding;
use agentbot_model::text::agent as text;
use serde::de::{DeserializeOwned, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

use super::Id;

pub enum Incoming<'a> {
    Response { id: u64, reply: Reply<'a> },
    Request { id: Id, method: String, params: Body<'a> },
    Notification { method: String, params: Body<'a> },
}

/// Parameters or a result. Those of an over-long line parse as nothing.
#[derive(Clone, Copy)]
pub struct Body<'a>(Option<&'a RawValue>);

pub struct Reply<'a>(Result<Body<'a>, Error>);

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Error {
    pub code: i64,
    pub message: String,
    pub data: Value,
}

/// A part of a message that may have a form we do not know, without spoiling the rest.
#[derive(Deserialize)]
#[serde(untagged)]
pub enum Maybe<T> {
    Known(T),
    Unknown(IgnoredAny),
}

impl<T> Maybe<T> {
    pub fn known(self) -> Option<T> {
        match self {
            Self::Known(value) => Some(value),
            Self::Unknown(_) => None,
        }
    }
}

impl<'a> Incoming<'a> {
    pub fn parse(line: &'a [u8]) -> Option<Self> {
        let mut envelope = Envelope::default();
        serde_json::Deserializer::from_slice(line).deserialize_map(&mut envelope).ok()?;
        envelope.open()
    }

    /// What the first bytes of a line tell. A response becomes an error, and parameters are lost.
    pub fn parse_head(head: &'a [u8]) -> Option<Self> {
        let mut envelope = Envelope::default();
        // The parse fails where the head is cut off, and keeps the fields before that.
        let _ = serde_json::Deserializer::from_slice(head).deserialize_map(&mut envelope);
        envelope.open()
    }
}

impl Body<'_> {
    pub fn parse<T: DeserializeOwned>(self) -> Option<T> {
        let json = self.0?.get();
        serde_json::from_str(json).ok().or_else(|| serde_json::from_str(&mend_surrogates(json)?).ok())
    }
}

impl Reply<'_> {
    pub fn parse<T: DeserializeOwned>(self) -> Result<T, Error> {
        self.0?.parse().ok_or_else(|| Error::ours(text::reply_unreadable()))
    }

    pub fn ok(self) -> Result<(), Error> {
        self.0.map(drop)
    }
}

impl Error {
    pub const NO_SUCH_METHOD: i64 = -32601;

    fn ours(message: String) -> Self {
        Self { message, ..Self::default() }
    }

    /// Whether the agent lacks the method. The app-server says so only in words.
    pub fn is_unsupported(&self) -> bool {
        self.code == Self::NO_SUCH_METHOD
            || ["unknown variant", "experimentalApi", "feature is disabled"]
                .iter()
                .any(|words| self.message.contains(words))
    }

    /// The message, with the details that agents put beside a bare "Internal error".
    pub fn cause(&self) -> String {
        #[derive(Deserialize)]
        #[serde(untagged)]
        enum Data {
            Text(String),
            Details { details: String },
            Message { message: String },
        }
        let details = Data::deserialize(&self.data)
            .ok()
            .map(|(Data::Text(text) | Data::Details { details: text } | Data::Message { message: text })| text);
        crate::fault::cause(&self.message, details.as_deref())
    }
}

impl From<Error> for Finding {
    fn from(error: Error) -> Self {
        if error.is_unsupported() { Self::Unsupported } else { Self::Failed(error.cause()) }
    }
}

#[derive(Default)]
struct Envelope<'a> {
    id: Option<Id>,
    method: Option<String>,
    params: Option<&'a RawValue>,
    is_response: bool,
    result: Option<&'a RawValue>,
    error: Option<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(field_identifier, rename_all = "lowercase")]
enum Field {
    Id,
    Method,
    Params,
    Result,
    Error,
    #[serde(other)]
    Other,
}

impl<'a> Visitor<'a> for &mut Envelope<'a> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a JSON-RPC message")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(field) = map.next_key()? {
            self.is_response |= matches!(field, Field::Result | Field::Error);
            match field {
                Field::Id => self.id = map.next_value()?,
                Field::Method => self.method = map.next_value()?,
                Field::Params => self.params = map.next_value()?,
                Field::Result => self.result = Some(map.next_value()?),
                Field::Error => self.error = map.next_value()?,
                Field::Other => drop(map.next_value::<IgnoredAny>()?),
            }
        }
        Ok(())
    }
}

impl<'a> Envelope<'a> {
    fn open(self) -> Option<Incoming<'a>> {
        let params = Body(self.params);
        match (self.id, self.method) {
            (Some(id), Some(method)) => Some(Incoming::Request { id, method, params }),
            (None, Some(method)) => Some(Incoming::Notification { method, params }),
            (Some(Id::Number(id)), None) if self.is_response => {
                let reply = match (self.error, self.result) {
                    (Some(error), _) => Err(Body(Some(error)).parse().unwrap_or_default()),
                    (None, Some(result)) => Ok(Body(Some(result))),
                    (None, None) => Err(Error::ours(text::reply_too_long())),
                };
                Some(Incoming::Response { id: id.as_u64()?, reply: Reply(reply) })
            }
            _ => None,
        }
    }
}

/// JavaScript agents escape half of an emoji when they cut text, which no Rust string can hold.
/// Gives the JSON with U+FFFD in those places, if there are any.
fn mend_surrogates(json: &str) -> Option<String> {
    let unit = |at: usize| u16::from_str_radix(json.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let mut mended: Option<String> = None;
    let mut at = 0;
    while let Some(skipped) = json.get(at..).and_then(|rest| rest.find('\\')) {
        at += skipped;
        at += match (unit(at), unit(at + 6)) {
            (Some(0xD800..0xDC00), Some(0xDC00..0xE000)) => 12,
            (Some(0xD800..0xE000), _) => {
                mended.get_or_insert_with(|| json.to_owned()).replace_range(at..at + 6, "\\ufffd");
                6
            }
            _ => 2,
        };
    }
    mended
}
