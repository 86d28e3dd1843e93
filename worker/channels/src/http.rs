//! The HTTP client that a channel uses for everything, so that its proxy applies to everything.

use std::error::Error;
use std::time::Duration;

use agentbot_model::Failure;
use agentbot_model::text::channel as text;
use hyper_util::client::proxy::matcher::Matcher;
use reqwest::redirect::Policy;
use reqwest::{Client, ClientBuilder, Method, NoProxy, Proxy, RequestBuilder, Url};
use secrecy::{ExposeSecret, SecretString};

use crate::{Refusal, SendError};

const CONNECT_TIME: Duration = Duration::from_secs(10);
const CALL_TIME: Duration = Duration::from_secs(20);

pub struct Http {
    client: Client,
    /// Tells which proxy a request goes through.
    route: Matcher,
}

impl Http {
    pub fn direct() -> Result<Self, Failure> {
        Self::build(Client::builder().no_proxy(), Matcher::builder().build_lossy())
    }

    /// With no proxy given, the system's applies.
    pub fn new(proxy: Option<&SecretString>, bypassed: Option<&str>) -> Result<Self, Failure> {
        let Some(address) = proxy.map(ExposeSecret::expose_secret) else {
            return Self::build(Client::builder(), Matcher::from_system());
        };
        let bypassed = bypassed.unwrap_or_default();
        let proxy = Proxy::all(address).map_err(|_| Failure::user(text::bad_proxy()).hint(text::bad_proxy_hint()))?;
        let builder = Client::builder().proxy(proxy.no_proxy(NoProxy::from_string(bypassed)));
        Self::build(builder, Matcher::builder().all(address).no(bypassed).build_lossy())
    }

    fn build(builder: ClientBuilder, route: Matcher) -> Result<Self, Failure> {
        // A redirect could carry a secret in a request's body to another host.
        let builder = builder.connect_timeout(CONNECT_TIME).timeout(CALL_TIME).redirect(Policy::none()).http1_only();
        let client = builder.build().map_err(|error| Failure::system(text::no_http_client(root_cause(&error))))?;
        Ok(Self { client, route })
    }

    pub fn request(&self, method: Method, url: Url) -> RequestBuilder {
        self.client.request(method, url)
    }

    /// The proxy for this address, without its password.
    pub fn proxy(&self, url: &Url) -> Option<String> {
        let intercept = self.route.intercept(&url.as_str().parse().ok()?)?;
        Some(intercept.uri().authority()?.to_string())
    }

    /// Names only the host, since an address can hold credentials.
    pub fn explain(&self, url: &Url, error: reqwest::Error) -> SendError {
        let (host, error) = (url.host_str().unwrap_or_default(), error.without_url());
        let (refusal, cause) = match (error.is_connect(), error.is_timeout()) {
            (true, _) => (Refusal::Later { wait: None }, text::cannot_connect(host, root_cause(&error))),
            (false, true) => (Refusal::Unknown, text::timed_out(host)),
            (false, false) => (Refusal::Unknown, text::request_broke(host, root_cause(&error))),
        };
        SendError { refusal, cause: self.proxy(url).into_iter().fold(cause, text::through_proxy) }
    }
}

fn root_cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| (*error).source()).last().unwrap_or(error).to_string()
}
