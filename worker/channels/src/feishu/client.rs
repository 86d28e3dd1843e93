//! One request to Feishu and the reading of its answer.

use std::time::Duration;

use agentbot_model::text::channel as text;
use agentbot_model::{Failure, Secrets, headline};
use agentbot_profile::FeishuConfig;
use reqwest::header::{CONTENT_TYPE, HeaderMap, RETRY_AFTER};
use reqwest::multipart::{Form, Part};
use reqwest::{Method, RequestBuilder, Response, Url};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;

use super::error::{ApiError, Rejection};
use crate::http::Http;

/// In characters. It leaves room for the link that comes with a missing permission.
const LONGEST_MESSAGE: usize = 600;
const LONGEST_WAIT: Duration = Duration::from_secs(600);
const DOWNLOAD_TIME: Duration = Duration::from_secs(15 * 60);
const UPLOAD_TIME: Duration = Duration::from_secs(60);
/// In bytes a second. An upload gets this much time on top of [`UPLOAD_TIME`].
const SLOWEST_UPLOAD: u64 = 50_000;

pub struct Client {
    pub http: Http,
    pub app_id: String,
    pub app_secret: SecretString,
    base: Url,
}

pub struct Request<'a> {
    pub method: Method,
    /// Segments, each of which is escaped.
    pub path: &'a [&'a str],
    pub query: &'a [(&'a str, &'a str)],
    body: Option<Body<'a>>,
}

enum Body<'a> {
    Json(Value),
    Upload(Upload<'a>),
}

pub struct Upload<'a> {
    pub fields: &'a [(&'static str, &'a str)],
    /// The name of the field that holds `bytes`.
    pub part: &'static str,
    pub bytes: &'a [u8],
}

impl Body<'_> {
    fn attach(&self, request: RequestBuilder) -> RequestBuilder {
        match self {
            Self::Json(json) => request.header(CONTENT_TYPE, "application/json; charset=utf-8").json(json),
            Self::Upload(Upload { fields, part, bytes }) => {
                let form = fields.iter().fold(Form::new(), |form, &(name, value)| form.text(name, value.to_owned()));
                // A file's own name goes in a field, where it needs no escaping.
                let form = form.part(*part, Part::bytes(bytes.to_vec()).file_name(*part));
                request.multipart(form).timeout(UPLOAD_TIME + Duration::from_secs(bytes.len() as u64 / SLOWEST_UPLOAD))
            }
        }
    }
}

impl<'a> Request<'a> {
    pub fn new(method: Method, path: &'a [&'a str]) -> Self {
        Self { method, path, query: &[], body: None }
    }

    pub fn query(self, query: &'a [(&'a str, &'a str)]) -> Self {
        Self { query, ..self }
    }

    pub fn body(self, body: Value) -> Self {
        Self { body: Some(Body::Json(body)), ..self }
    }

    pub fn upload(self, upload: Upload<'a>) -> Self {
        Self { body: Some(Body::Upload(upload)), ..self }
    }
}

/// Most answers hold their result under `data`.
#[derive(Deserialize)]
pub struct Data<T> {
    pub data: T,
}

#[derive(Default, Deserialize)]
struct Outcome {
    code: Option<i64>,
    msg: Option<String>,
}

impl Client {
    pub fn new(config: &FeishuConfig) -> Result<Self, Failure> {
        let base = Url::parse(&config.base_url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        Ok(Self {
            base: base.ok_or_else(|| Failure::user(text::bad_base_url()))?,
            http: if config.direct {
                Http::direct()
            } else {
                Http::new(config.proxy.as_ref(), config.no_proxy.as_deref())
            }?,
            app_id: config.app_id.clone(),
            app_secret: config.app_secret.clone(),
        })
    }

    pub async fn call<T: DeserializeOwned>(&self, request: &Request<'_>, token: Option<&str>) -> Result<T, ApiError> {
        let url = self.url(request);
        let mut builder = self.http.request(request.method.clone(), url.clone());
        if let Some(token) = token {
            builder = builder.bearer_auth(token);
        }
        if let Some(body) = &request.body {
            builder = body.attach(builder);
        }
        let response = builder.send().await.map_err(|error| ApiError::Failed(self.http.explain(&url, error)))?;
        self.read(response, token).await
    }

    /// Gives a response whose body is a file, and is yet to be read.
    pub async fn download(&self, request: &Request<'_>, token: &str) -> Result<Response, ApiError> {
        let url = self.url(request);
        let builder = self.http.request(request.method.clone(), url.clone()).bearer_auth(token).timeout(DOWNLOAD_TIME);
        let response = builder.send().await.map_err(|error| ApiError::Failed(self.http.explain(&url, error)))?;
        if response.status().is_success() {
            return Ok(response);
        }
        Err(self.read::<IgnoredAny>(response, Some(token)).await.err().unwrap_or_else(ApiError::unreadable))
    }

    async fn read<T: DeserializeOwned>(&self, response: Response, token: Option<&str>) -> Result<T, ApiError> {
        let url = response.url().clone();
        let failed = |error| ApiError::Failed(self.http.explain(&url, error));
        let (status, headers) = (response.status(), response.headers().clone());
        let body = response.bytes().await.map_err(failed)?;
        let outcome: Outcome = serde_json::from_slice(&body).unwrap_or_default();
        if outcome.code == Some(0) && status.is_success() {
            // The parser's own error can quote the body, which may hold a token.
            return serde_json::from_slice(&body).map_err(|_| ApiError::unreadable());
        }
        // Any other body may be a proxy's page that quotes the whole request.
        let mut message = outcome.msg.unwrap_or_else(|| status.canonical_reason().unwrap_or_default().to_owned());
        Secrets::new(token.into_iter().chain([self.app_secret.expose_secret()]).map(str::to_owned)).mask(&mut message);
        let (code, message) = (outcome.code.filter(|&code| code != 0), headline(&message, LONGEST_MESSAGE));
        let log_id = header(&headers, "x-tt-logid");
        tracing::warn!(path = url.path(), %status, code, said = message, log_id, "Feishu refused a call");
        Err(ApiError::Rejected(Rejection { status, code, message, wait: wait(&headers), proxy: self.http.proxy(&url) }))
    }

    fn url(&self, request: &Request) -> Url {
        let mut url = self.base.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            // Dots cannot be escaped, and dropping such a segment would address something else.
            let kept =
                request.path.iter().map(|&segment| if matches!(segment, "" | "." | "..") { "-" } else { segment });
            segments.pop_if_empty().extend(kept);
        }
        if !request.query.is_empty() {
            url.query_pairs_mut().extend_pairs(request.query);
        }
        url
    }
}

pub fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

fn wait(headers: &HeaderMap) -> Option<Duration> {
    let seconds = header(headers, "x-ogw-ratelimit-reset").or(header(headers, RETRY_AFTER.as_str()))?;
    Some(Duration::from_secs(seconds.parse().ok()?).min(LONGEST_WAIT))
}
