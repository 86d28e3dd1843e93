//! Calls made as the bot, with one token for all callers.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::{Duration, SystemTime};

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use reqwest::{Method, Response};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use tokio::sync::watch;

use super::client::{Client, Request};
use super::error::ApiError;
use crate::SendError;

const LONGEST_LIFE: Duration = Duration::from_secs(7200);
const RENEW_EARLY: Duration = Duration::from_secs(300);

pub struct Api {
    pub client: Arc<Client>,
    /// The newest fetch of a token, ended or not. Callers share its failure as they do its token.
    token: Mutex<Option<Fetch>>,
    bot: OnceLock<String>,
    /// Feishu counts the calls that are made as the bot and succeed.
    pub metered: watch::Sender<u64>,
}

type Fetch = Shared<BoxFuture<'static, Result<Arc<Token>, SendError>>>;

struct Token {
    value: SecretString,
    /// By the wall clock, which also runs while the computer sleeps.
    renew_at: SystemTime,
}

impl Api {
    pub fn new(client: Client) -> Self {
        Self { client: Arc::new(client), token: Mutex::default(), bot: OnceLock::new(), metered: watch::Sender::new(0) }
    }

    pub async fn call<T: DeserializeOwned>(&self, request: Request<'_>) -> Result<T, ApiError> {
        let request = &request;
        self.metered(|token| async move { self.client.call(request, Some(token.value.expose_secret())).await }).await
    }

    pub async fn download(&self, request: Request<'_>) -> Result<Response, ApiError> {
        let request = &request;
        self.metered(|token| async move { self.client.download(request, token.value.expose_secret()).await }).await
    }

    async fn metered<T, F: Future<Output = Result<T, ApiError>>>(
        &self,
        call: impl Fn(Arc<Token>) -> F,
    ) -> Result<T, ApiError> {
        self.with_token(call).await.inspect(|_| self.metered.send_modify(|count| *count += 1))
    }

    async fn with_token<T, F: Future<Output = Result<T, ApiError>>>(
        &self,
        call: impl Fn(Arc<Token>) -> F,
    ) -> Result<T, ApiError> {
        let token = self.token(None).await.map_err(ApiError::Failed)?;
        match call(token.clone()).await {
            Err(error) if error.is_bad_token() => {}
            result => return result,
        }
        let token = self.token(Some(&token)).await.map_err(ApiError::Failed)?;
        call(token).await
    }

    fn token(&self, rejected: Option<&Arc<Token>>) -> Fetch {
        let usable = |fetch: &Fetch| match fetch.peek() {
            None => true,
            Some(Ok(token)) => SystemTime::now() < token.renew_at && rejected.is_none_or(|r| !Arc::ptr_eq(r, token)),
            Some(Err(_)) => false,
        };
        let mut slot = self.token.lock().unwrap_or_else(PoisonError::into_inner);
        let fetch = slot.take().filter(usable).unwrap_or_else(|| fetch_token(self.client.clone()).boxed().shared());
        slot.insert(fetch).clone()
    }

    /// The bot's own open id, once it is known.
    pub fn bot(&self) -> Option<&str> {
        self.bot.get().map(String::as_str)
    }

    /// Looks up the bot's open id unless it is known. The look-up counts against the monthly quota.
    pub async fn identify(&self) -> Result<(), SendError> {
        #[derive(Deserialize)]
        struct Info {
            bot: Bot,
        }
        #[derive(Deserialize)]
        struct Bot {
            open_id: String,
        }
        if self.bot().is_none() {
            let request = Request::new(Method::GET, &["open-apis", "bot", "v3", "info"]);
            let info: Info = self.call(request).await.map_err(ApiError::before_call)?;
            self.bot.get_or_init(|| info.bot.open_id);
        }
        Ok(())
    }
}

async fn fetch_token(client: Arc<Client>) -> Result<Arc<Token>, SendError> {
    #[derive(Deserialize)]
    struct Grant {
        tenant_access_token: SecretString,
        expire: u64,
    }
    let request = Request::new(Method::POST, &["open-apis", "auth", "v3", "tenant_access_token", "internal"])
        .body(json!({ "app_id": client.app_id, "app_secret": client.app_secret.expose_secret() }));
    let asked = SystemTime::now();
    let grant: Grant = client.call(&request, None).await.map_err(ApiError::before_call)?;
    let life = Duration::from_secs(grant.expire).min(LONGEST_LIFE);
    Ok(Arc::new(Token { value: grant.tenant_access_token, renew_at: asked + life - RENEW_EARLY.min(life / 2) }))
}
