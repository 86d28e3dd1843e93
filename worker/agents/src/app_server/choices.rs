//! The providers, models and reasoning efforts that there are.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use agentbot_model::{Choices, ModelChoice, ModelList, Settings, StepId};
use serde::{Deserialize, Serialize};

use super::Link;
use super::queries::{Inquiry, ask};
use super::sandbox::ReadConfig;
use crate::rpc::{Error, Maybe, Reply, methods};

/// The provider that needs no configuring.
const BUILT_IN: &str = "openai";

/// The rest of the reply holds the user's tokens, and is never kept.
#[derive(Deserialize)]
struct ConfigRead {
    config: Config,
}

#[derive(Default, Deserialize)]
struct Config {
    model: Option<String>,
    model_provider: Option<String>,
    model_reasoning_effort: Option<String>,
    model_providers: Option<BTreeMap<String, Provider>>,
}

#[derive(Deserialize)]
struct Provider {
    base_url: Option<String>,
    env_key: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ListModels {
    #[serde(skip_serializing_if = "Option::is_none")]
    model_provider: Option<String>,
}

methods! {
    ListModels => "model/list",
}

#[derive(Deserialize)]
struct Models {
    data: Vec<Maybe<Model>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Model {
    id: String,
    #[serde(default)]
    is_default: bool,
    #[serde(default)]
    supported_reasoning_efforts: Vec<Effort>,
    default_reasoning_effort: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Effort {
    reasoning_effort: String,
}

/// What the configuration has told, while the models are being listed.
#[derive(Serialize, Deserialize)]
pub struct Choosing {
    choices: Choices,
    configured_model: Option<String>,
}

pub fn read_config(step: StepId, cwd: &Path, settings: Settings, link: &mut Link) {
    ask(step, Inquiry::Config(settings), &ReadConfig { cwd }, link);
}

pub fn config_read(step: StepId, settings: Settings, reply: Reply, link: &mut Link) -> Result<(), Error> {
    let (config, built_in) = match reply.parse::<ConfigRead>() {
        Err(error) if error.is_unsupported() => (Config::default(), None),
        read => (read?.config, Some(BUILT_IN.to_owned())),
    };
    let mut custom = config.model_providers.unwrap_or_default();
    let default = config.model_provider.or(built_in.clone());
    let providers = BTreeSet::from_iter(custom.keys().cloned().chain(built_in).chain(default.clone()));
    let provider = settings.model_provider.or(default);
    let list = ListModels { model_provider: provider.clone() };
    let choices = Choices {
        providers: providers.into_iter().collect(),
        model_list: provider.as_ref().and_then(|provider| custom.remove(provider)?.model_list()),
        provider,
        models: Vec::new(),
        model: settings.model,
        effort: settings.reasoning_effort.or(config.model_reasoning_effort),
    };
    ask(step, Inquiry::Models(Choosing { choices, configured_model: config.model }), &list, link);
    Ok(())
}

impl Provider {
    /// An address with a user or a query may hold a key.
    fn model_list(self) -> Option<ModelList> {
        let base_url = self.base_url.filter(|url| !url.contains(['@', '?']))?;
        Some(ModelList { base_url, key_variable: self.env_key })
    }
}

impl Choosing {
    pub fn models_listed(self, reply: Reply) -> Result<Choices, Error> {
        let Self { mut choices, configured_model } = self;
        let models = match reply.parse::<Models>() {
            Err(error) if error.is_unsupported() => Vec::new(),
            listed => listed?.data.into_iter().filter_map(Maybe::known).collect(),
        };
        let default = configured_model.or_else(|| Some(models.iter().find(|model| model.is_default)?.id.clone()));
        choices.model = choices.model.or(default.clone());
        for Model { id, supported_reasoning_efforts: efforts, default_reasoning_effort, .. } in models {
            if choices.model.as_ref() == Some(&id) {
                choices.effort = choices.effort.or(default_reasoning_effort);
            }
            let efforts = efforts.into_iter().map(|effort| effort.reasoning_effort).collect();
            choices.models.push(ModelChoice { is_default: default.as_ref() == Some(&id), id, efforts });
        }
        Ok(choices)
    }
}
