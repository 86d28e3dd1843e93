//! Brings a session's model, reasoning effort and mode in line with the turn's settings.

use agentbot_model::text::agent as text;
use agentbot_model::{Choices, FaultKind, ModelChoice, PermissionMode, Settings};
use serde::{Deserialize, Serialize};

use super::{Acp, Call, Link, Loaded, Turn};
use crate::rpc::{Maybe, Method, Reply};

/// Modes in which an agent asks before it acts, best first, and as [`plain`] spells them.
const ASKING: [&str; 6] = ["default", "ask", "manual", "approve", "normal", "readonly"];
/// A mode with one of these in its name acts without asking.
const UNASKING: [&str; 8] = ["auto", "yolo", "accept", "bypass", "dontask", "fullaccess", "skip", "smartapprove"];

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Knob {
    Model,
    Effort,
    Mode,
}

impl Knob {
    pub const FIRST: Self = Self::Model;

    /// The model decides which efforts and modes there are, and the mode must hold at the end.
    fn next(self) -> Option<Self> {
        match self {
            Self::Model => Some(Self::Effort),
            Self::Effort => Some(Self::Mode),
            Self::Mode => None,
        }
    }
}

#[derive(PartialEq, Serialize, Deserialize)]
pub struct Change {
    knob: Knob,
    from: Option<String>,
    to: String,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Knobs {
    model: Option<Setting>,
    effort: Option<Setting>,
    mode: Option<Setting>,
    /// Those of the session's model.
    efforts: Vec<String>,
}

/// The agent's latest list of models. It can be long, and an open session cannot be asked for it
/// again, so it is kept once for all sessions.
#[derive(Default, Serialize, Deserialize)]
pub struct Models {
    ids: Vec<String>,
    /// The one that a new session has.
    pub default: Option<String>,
}

/// Of its choices, only the one that we want is kept.
#[derive(Default, Serialize, Deserialize)]
struct Setting {
    /// The id of its config option. Without one it has a method of its own.
    option: Option<String>,
    /// Unknown while a change is under way.
    current: Option<String>,
    wanted: Option<Choice>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Choice {
    #[serde(alias = "value", alias = "modelId")]
    id: String,
    #[serde(default)]
    name: String,
}

/// What an agent says about a session's settings, in the newer form or the older.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Offer {
    config_options: Option<Vec<Maybe<ConfigOption>>>,
    modes: Option<List>,
    models: Option<Maybe<List>>,
}

#[derive(Deserialize)]
struct ConfigOption {
    id: String,
    category: Option<String>,
    #[serde(flatten)]
    list: List,
}

#[derive(Deserialize)]
struct List {
    #[serde(rename = "currentValue", alias = "currentModeId", alias = "currentModelId")]
    current: String,
    #[serde(default, alias = "availableModes", alias = "availableModels")]
    options: Vec<Maybe<Entry>>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Entry {
    Group { options: Vec<Choice> },
    One(Choice),
}

#[derive(Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
enum Set<'a> {
    Option { session_id: &'a str, config_id: &'a str, value: &'a str },
    Mode { session_id: &'a str, mode_id: &'a str },
    Model { session_id: &'a str, model_id: &'a str },
}

impl Method for Set<'_> {
    fn name(&self) -> &'static str {
        match self {
            Self::Option { .. } => "session/set_config_option",
            Self::Mode { .. } => "session/set_mode",
            Self::Model { .. } => "session/set_model",
        }
    }
}

fn plain(mode: &str) -> String {
    let name = mode.rsplit(['#', '/']).next().unwrap_or(mode);
    name.to_lowercase().replace(['-', '_', ' '], "")
}

fn asked_for(knob: Knob, settings: &Settings) -> Option<&str> {
    match knob {
        Knob::Model => settings.model.as_deref(),
        Knob::Effort => settings.reasoning_effort.as_deref(),
        Knob::Mode => None,
    }
}

impl Knobs {
    pub fn model(&self) -> Option<String> {
        self.model.as_ref()?.current.clone()
    }

    pub fn mode_changed(&mut self, mode: String) {
        self.mode.get_or_insert_default().current = Some(mode);
    }

    /// An agent tells only the efforts of the session's model, which are given for every model.
    pub fn choices(&self, models: &Models, settings: &Settings) -> Choices {
        let in_force = |setting: &Option<Setting>, asked: &Option<String>| {
            let setting = setting.as_ref()?;
            asked.as_deref().map(|name| setting.id_of(name).to_owned()).or_else(|| setting.current.clone())
        };
        let choice = |id: &String| ModelChoice {
            id: id.clone(),
            is_default: models.default.as_ref() == Some(id),
            efforts: self.efforts.clone(),
        };
        Choices {
            models: models.ids.iter().map(choice).collect(),
            model: in_force(&self.model, &settings.model),
            effort: in_force(&self.effort, &settings.reasoning_effort),
            ..Choices::default()
        }
    }

    pub fn learn(&mut self, offer: Offer, settings: Option<&Settings>, models: &mut Models) {
        if offer.config_options.is_some() {
            self.efforts.clear();
        }
        let older = [(Knob::Mode, offer.modes), (Knob::Model, offer.models.and_then(Maybe::known))];
        for (knob, list) in older.into_iter().filter_map(|(knob, list)| Some((knob, list?))) {
            self.learn_one(knob, None, list, settings, models);
        }
        for option in offer.config_options.into_iter().flatten().filter_map(Maybe::known) {
            let knob = match option.category.as_deref().unwrap_or(&option.id) {
                "model" => Knob::Model,
                "thought_level" => Knob::Effort,
                "mode" => Knob::Mode,
                _ => continue,
            };
            self.learn_one(knob, Some(option.id), option.list, settings, models);
        }
    }

    fn learn_one(
        &mut self,
        knob: Knob,
        option: Option<String>,
        list: List,
        settings: Option<&Settings>,
        models: &mut Models,
    ) {
        let choices = Vec::from_iter(list.options.into_iter().filter_map(Maybe::known).flat_map(|entry| match entry {
            Entry::Group { options } => options,
            Entry::One(choice) => vec![choice],
        }));
        let ids = choices.iter().map(|choice| choice.id.clone());
        match knob {
            Knob::Model => models.ids = ids.collect(),
            Knob::Effort => self.efforts = ids.collect(),
            Knob::Mode => {}
        }
        let wanted = match (knob, settings.and_then(|settings| asked_for(knob, settings))) {
            (Knob::Mode, _) => ASKING.iter().find_map(|name| choices.iter().find(|mode| plain(&mode.id) == *name)),
            (_, Some(name)) if choices.iter().all(|choice| choice.id != name) => {
                choices.iter().find(|choice| choice.name == name)
            }
            _ => None,
        };
        let setting = self.get(knob).get_or_insert_default();
        *setting = Setting { option, current: Some(list.current), wanted: wanted.cloned().or(setting.wanted.take()) };
    }

    fn get(&mut self, knob: Knob) -> &mut Option<Setting> {
        match knob {
            Knob::Model => &mut self.model,
            Knob::Effort => &mut self.effort,
            Knob::Mode => &mut self.mode,
        }
    }

    /// The value to set, if any. The error says why the setting cannot be had.
    fn change(&mut self, knob: Knob, settings: &Settings) -> Result<Option<String>, String> {
        if knob == Knob::Mode {
            let must_ask = settings.permission_mode != PermissionMode::Auto;
            return self.mode.as_ref().filter(|_| must_ask).map_or(Ok(None), Setting::change_to_asking);
        }
        let Some(name) = asked_for(knob, settings) else { return Ok(None) };
        let setting = self.get(knob).as_ref().ok_or_else(text::no_such_setting)?;
        let id = setting.id_of(name);
        Ok((setting.current.as_deref() != Some(id)).then(|| id.to_owned()))
    }
}

impl Setting {
    fn id_of<'a>(&'a self, name: &'a str) -> &'a str {
        self.wanted.as_ref().filter(|choice| choice.name == name).map_or(name, |choice| &choice.id)
    }

    /// A mode that we do not know is kept only if the agent has none that is known to ask.
    fn change_to_asking(&self) -> Result<Option<String>, String> {
        let current = self.current.as_deref().map(plain).unwrap_or_default();
        if current == "plan" || ASKING.contains(&current.as_str()) {
            return Ok(None);
        }
        match (&self.wanted, &self.current) {
            (Some(asking), _) => Ok(Some(asking.id.clone())),
            (None, Some(mode)) if UNASKING.iter().any(|word| current.contains(word)) => Err(text::no_asking_mode(mode)),
            (None, _) => Ok(None),
        }
    }
}

impl Acp {
    /// Sets the knobs from `knob` on, one call at a time, and then sends the prompt.
    pub(super) fn adjust(&mut self, knob: Option<Knob>, turn: &mut Turn, link: &mut Link) {
        let Some(knob) = knob else { return self.send_prompt(turn, link) };
        let Some(session_id) = turn.session() else { return };
        let Some(loaded) = self.loaded.get_mut(session_id) else { return };
        let value = match loaded.knobs.change(knob, &turn.settings) {
            Ok(Some(value)) => value,
            Ok(None) => return self.adjust(knob.next(), turn, link),
            Err(cause) => return self.not_set(knob, &cause, turn, link),
        };
        let setting = loaded.knobs.get(knob).get_or_insert_default();
        let change = Change { knob, from: setting.current.take(), to: value.clone() };
        let set = match (&setting.option, knob) {
            (Some(config_id), _) => Set::Option { session_id, config_id, value: &value },
            (None, Knob::Mode) => Set::Mode { session_id, mode_id: &value },
            (None, _) => Set::Model { session_id, model_id: &value },
        };
        link.call(turn.id, Call::Set(change), &set);
    }

    pub(super) fn knob_answered(&mut self, change: Change, reply: Reply, turn: &mut Turn, link: &mut Link) {
        let Some(Loaded { knobs, .. }) = turn.session().and_then(|id| self.loaded.get_mut(id)) else { return };
        let Change { knob, from, to } = change;
        match reply.parse::<Maybe<Offer>>() {
            Ok(offer) => {
                knobs.get(knob).get_or_insert_default().current = Some(to);
                knobs.learn(offer.known().unwrap_or_default(), Some(&turn.settings), &mut self.models);
            }
            Err(error) => {
                knobs.get(knob).get_or_insert_default().current = from;
                return self.not_set(knob, &error.cause(), turn, link);
            }
        }
        // Agents turn a model's alias into its id, so only the mode can be checked.
        if knob == Knob::Mode && knobs.change(knob, &turn.settings) != Ok(None) {
            let kept = knobs.mode.as_ref().and_then(|mode| mode.current.clone()).unwrap_or_default();
            return self.not_set(knob, &text::setting_kept(kept), turn, link);
        }
        self.adjust(knob.next(), turn, link);
    }

    fn not_set(&mut self, knob: Knob, cause: &str, turn: &mut Turn, link: &mut Link) {
        let name = asked_for(knob, &turn.settings).unwrap_or_default();
        match knob {
            Knob::Model => turn.notice(text::model_not_set(name, cause), link),
            Knob::Effort => turn.notice(text::effort_not_set(name, cause), link),
            Knob::Mode => return turn.fail(FaultKind::Other, text::cannot_ask(cause), link),
        }
        self.adjust(knob.next(), turn, link);
    }
}
