//! The `feishu`, `telegram` and `slack` sections.

use agentbot_model::text::config as text;
use agentbot_model::{Failure, Layout, nearest};
use secrecy::SecretString;

use super::GroupNames;
use super::section::{Field, Section};
use super::values::{self, flag};
use crate::secrets::ChannelSecrets;
use crate::{Environment, Profile};

const FEISHU: &str = "https://open.feishu.cn";
const LARK: &str = "https://open.larksuite.com";

#[derive(Clone, Debug)]
pub struct FeishuConfig {
    pub app_id: String,
    pub app_secret: SecretString,
    /// The owner's open id.
    pub owner: Option<String>,
    /// Has no trailing slash.
    pub base_url: String,
    pub owner_only: bool,
    pub all_group_messages: bool,
    pub layout: Layout,
    pub group_names: GroupNames,
    pub monthly_call_budget: Option<u64>,
    /// Bypass every proxy, the system's too.
    pub direct: bool,
    /// The proxy for `base_url`, from the environment or else `.env`; `None` when `direct`.
    pub proxy: Option<SecretString>,
    /// The hosts that bypass `proxy`, as in `NO_PROXY`.
    pub no_proxy: Option<String>,
}

pub fn feishu(
    mut section: Section,
    profile: &Profile,
    dotenv: &Environment,
    secrets: &mut ChannelSecrets,
) -> Result<Option<FeishuConfig>, Failure> {
    let app_id = credential(&mut section, "appId", "FEISHU_APP_ID")?;
    let app_secret = credential(&mut section, "appSecret", "FEISHU_APP_SECRET")?;
    let owner = credential(&mut section, "userOpenId", "FEISHU_USER_OPEN_ID")?.value;
    let base_url = section.value("domain", domain)?.unwrap_or_else(|| FEISHU.to_owned());
    let owner_only = section.value("respondToOwnerOnly", flag)?.unwrap_or(true);
    let all_group_messages = section.value("respondToAllGroupMessages", flag)?.unwrap_or(true);
    let direct = section.value("direct", flag)?.unwrap_or(false);
    let monthly_call_budget = section.value("monthlyCallBudget", values::count)?;
    let group_names = GroupNames::read(section.section("groupNameFormat")?)?;
    let layouts = [("grouped", Layout::Grouped), ("timeline", Layout::Timeline)];
    let layout =
        section.value("thinkingCardLayout", |value, key| values::choice(value, key, &layouts))?.unwrap_or_default();
    section.accept(&["transport", "useConsoleWhenMissingCredentials"]);
    section.finish();

    let (app_id, app_secret) = match (&app_id.value, &app_secret.value) {
        (None, None) => return Ok(None),
        (Some(id), Some(secret)) => (id.clone(), secret.as_str()),
        (Some(_), None) => return Err(app_secret.missing(text::id_without_secret(), &app_id, profile)),
        (None, Some(_)) => return Err(app_id.missing(text::secret_without_id(), &app_secret, profile)),
    };
    secrets.add(app_secret);
    let variable = |names: &[&str]| profile.env.first_of(names).or(dotenv.first_of(names)).map(str::to_owned);
    let for_scheme =
        if base_url.starts_with("https:") { ["HTTPS_PROXY", "https_proxy"] } else { ["HTTP_PROXY", "http_proxy"] };
    let proxy = variable(&for_scheme).or_else(|| variable(&["ALL_PROXY", "all_proxy"]));
    Ok(Some(FeishuConfig {
        app_id,
        app_secret: app_secret.into(),
        owner,
        base_url,
        owner_only,
        all_group_messages,
        layout,
        group_names,
        monthly_call_budget,
        direct,
        proxy: proxy.filter(|_| !direct).map(SecretString::from),
        no_proxy: variable(&["NO_PROXY", "no_proxy"]),
    }))
}

/// Checks the section of a channel that this version lacks. Its tokens are secrets all the same.
pub fn unavailable(
    mut section: Section,
    channel: &str,
    tokens: &[(&'static str, &'static str)],
    secrets: &mut ChannelSecrets,
) -> Result<(), Failure> {
    let mut given = Vec::new();
    for &(key, variable) in tokens {
        let token = credential(&mut section, key, variable)?;
        if let Some(value) = &token.value {
            secrets.add(value);
            given.push(token.field);
        }
    }
    match given.first() {
        Some(Some(field)) => field.warn(|| text::channel_unavailable(channel)),
        Some(None) => section.source.warn(|| text::channel_unavailable(channel)),
        None => {}
    }
    section.field("ownerId").map(|field| field.credential()).transpose()?;
    section.value("apiUrl", values::url)?;
    section.finish();
    Ok(())
}

struct Credential<'a> {
    key: &'static str,
    variable: &'static str,
    field: Option<Field<'a>>,
    value: Option<String>,
}

impl Credential<'_> {
    fn missing(&self, fault: String, partner: &Self, profile: &Profile) -> Failure {
        let failure = match self.field.as_ref().or(partner.field.as_ref()) {
            Some(field) => field.fault(fault),
            None => Failure::user(fault),
        };
        failure.hint(text::set_credential(self.variable, profile.env_file().display(), format!("feishu.{}", self.key)))
    }
}

fn credential<'a>(
    section: &mut Section<'a>,
    key: &'static str,
    variable: &'static str,
) -> Result<Credential<'a>, Failure> {
    let field = section.field(key);
    let written = field.as_ref().map(Field::credential).transpose()?;
    let value = written.as_deref().or(section.source.variables.get(variable)).map(str::trim);
    Ok(Credential { key, variable, field, value: value.filter(|value| !value.is_empty()).map(str::to_owned) })
}

fn domain(value: &str, key: &str) -> Result<String, String> {
    match value.to_ascii_lowercase().as_str() {
        "feishu" => Ok(FEISHU.to_owned()),
        "lark" => Ok(LARK.to_owned()),
        _ => values::url(value, key)
            .map_err(|_| text::want_domain(key, nearest(value, ["feishu", "lark", FEISHU, LARK]).unwrap_or_default())),
    }
}
