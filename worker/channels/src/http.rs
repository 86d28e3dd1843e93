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
        let invalid = || Failure::user(text::bad_proxy()).hint(text::bad_proxy_hint());
        let address = proxy_url(address).ok_or_else(invalid)?;
        let proxy = Proxy::all(address.clone()).map_err(|_| invalid())?;
        let builder = Client::builder().proxy(proxy.no_proxy(NoProxy::from_string(bypassed)));
        Self::build(builder, Matcher::builder().all(address.as_str()).no(bypassed).build_lossy())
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

fn proxy_url(typed: &str) -> Option<Url> {
    let url = Url::parse(&if typed.contains("://") { typed.to_owned() } else { format!("http://{typed}") }).ok()?;
    // An unescaped `/`, `?` or `#` in a password turns a piece of it into the host, which errors would show.
    let only_host = matches!(url.path(), "" | "/") && url.query().is_none() && url.fragment().is_none();
    let known = matches!(url.scheme(), "http" | "https" | "socks4" | "socks4a" | "socks5" | "socks5h");
    (only_host && known).then_some(url)
}

fn root_cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| (*error).source()).last().unwrap_or(error).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn through(proxy: &str, bypassed: Option<&str>) -> Result<Http, Failure> {
        Http::new(Some(&proxy.into()), bypassed)
    }

    #[test]
    fn a_proxy_is_named_without_its_password_and_only_where_it_applies() {
        let url = Url::parse("https://open.example.test/path").unwrap();
        for proxy in ["http://me:p@ss@proxy:81", "me:pass@proxy:81", "socks5h://me:pass@proxy:81"] {
            assert_eq!(through(proxy, None).unwrap().proxy(&url).as_deref(), Some("proxy:81"));
        }
        assert_eq!(through("proxy:81", Some("a.test, .example.test")).unwrap().proxy(&url), None);
        assert_eq!(Http::direct().unwrap().proxy(&url), None);
        for bad in ["me:p@ss/word@proxy:81", "ftp://proxy", "http://"] {
            assert_eq!(through(bad, None).err().map(|failure| failure.message), Some(text::bad_proxy()));
        }
    }

    #[tokio::test]
    async fn a_request_that_breaks_off_may_have_been_done_and_its_error_holds_no_secret() {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let proxy = listener.local_addr().unwrap();
        let http = through(&format!("http://me:hunter2@{proxy}"), None).unwrap();
        // The proxy hangs up: on the request itself for http, and before a tunnel exists for https.
        for (scheme, refusal) in [("http", Refusal::Unknown), ("https", Refusal::Later { wait: None })] {
            let url = Url::parse(&format!("{scheme}://open.example.test/ws?ticket=hunter2")).unwrap();
            let hang_up = async { drop(listener.accept().await) };
            let (result, ()) = tokio::join!(http.request(Method::GET, url.clone()).send(), hang_up);
            let error = http.explain(&url, result.unwrap_err());
            assert_eq!(error.refusal, refusal);
            assert!(error.cause.ends_with(&format!("(through the proxy {proxy})")), "{error:?}");
            assert!(!error.cause.contains("hunter2"), "{error:?}");
        }
    }
}
