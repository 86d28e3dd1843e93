//! Choosing a task's agent, provider, model, reasoning effort and permissions.

mod card;

use agentbot_model::command::Setting;
use agentbot_model::control::{Agents, Data, Reply, SettingsInfo};
use agentbot_model::text::{command as common, task as say};
use agentbot_model::{Choices, Failure, Finding, ModelChoice, PermissionMode, Query, Session, Settings, nearest};
use agentbot_store::{Caller, Got, Task, Want};

use self::card::Card;
use super::{Asker, archive, fork, goal, new, show_with, status};
use crate::db::Tx;
use crate::error::Result;
use crate::steps;

const MODES: [PermissionMode; 3] = [PermissionMode::Readonly, PermissionMode::Confirm, PermissionMode::Auto];

/// What an agent offers, or why it has not said.
#[derive(Default)]
struct Offer {
    choices: Choices,
    /// False where a provider lists no models, so that any name may be right.
    complete: bool,
    trouble: Option<String>,
}

impl Offer {
    fn models(&self) -> Vec<String> {
        self.choices.models.iter().map(|model| model.id.clone()).collect()
    }

    fn efforts(&self, settings: &Settings) -> Vec<String> {
        let model = settings.model.as_ref().or(self.choices.model.as_ref());
        self.choices
            .models
            .iter()
            .find(|choice| Some(&choice.id) == model)
            .map(|choice| choice.efforts.clone())
            .unwrap_or_default()
    }
}

pub fn run(tx: &mut Tx, asker: &Asker, setting: Setting, value: Option<String>) -> Result<Reply> {
    if setting == Setting::Agent {
        return agent(tx, asker, value);
    }
    let mut task = asker.task(tx)?;
    // Narrowing permissions must never wait for the agent.
    let mut offer =
        if setting == Setting::Permissions { Offer::default() } else { offer(tx, asker, &task, &task.settings)? };
    let mut notes = Vec::new();
    if let Some(value) = value {
        let before = task.settings.clone();
        choose(tx, asker, &mut task, &mut offer, setting, &value)?;
        task.updated_at = tx.now;
        tx.store.save(&task)?;
        if task.settings.permission_mode < before.permission_mode {
            goal::begin_anew(tx, asker, task.clone())?;
        }
        notes.extend(save_default(tx, asker, &task, setting, &before));
    }
    reply(tx, &task, setting, offer, notes)
}

pub fn auto_by_default(tx: &mut Tx, asker: &Asker) -> Result<Reply> {
    let mut task = asker.task(tx)?;
    if asker.is_click() && task.settings.permission_mode != PermissionMode::Auto {
        return Err(Failure::user(agentbot_model::text::command::stale_card()).into());
    }
    task.settings.permission_mode = PermissionMode::Auto;
    tx.store.save(&task)?;
    let agent = tx.setting.config.agent(&task.agent)?;
    tx.setting.save_defaults(agent, |defaults| defaults.permission_mode = PermissionMode::Auto)?;
    reply(tx, &task, Setting::Permissions, Offer::default(), vec![say::saved_default(&task.agent)])
}

fn agent(tx: &mut Tx, asker: &Asker, value: Option<String>) -> Result<Reply> {
    let task = asker.task_if_any_in_chat(tx)?;
    let agents: Vec<_> = tx.setting.config.agents.iter().map(|agent| agent.name.clone()).collect();
    if let Some(value) = value {
        let chosen = pick(&value, &agents)?;
        tx.store.visit(&asker.place(task.as_ref()), tx.now, |place| place.agent = Some(chosen))?;
    }
    let current = new::next_agent(tx, asker, task.as_ref())?;
    let card = Card {
        task: task.map(|task| task.id),
        tab: Setting::Agent,
        options: agents.clone(),
        current: Some(current.clone()),
        default: Some(tx.setting.config.default_agent.clone()),
        notes: Vec::new(),
    };
    Ok(show_with(card.view(), Data::Agents(Agents { current, agents })))
}

fn choose(tx: &Tx, asker: &Asker, task: &mut Task, offer: &mut Offer, setting: Setting, value: &str) -> Result<()> {
    let options = options(offer, &task.settings, setting);
    let open_ended =
        !offer.complete && matches!(setting, Setting::Model | Setting::Thinking) && offer.choices.model_list.is_some();
    let chosen = match pick(value, &options) {
        Err(_) if open_ended => value.to_owned(),
        Err(_) if options.is_empty() => {
            return Err(Failure::user(offer.trouble.clone().unwrap_or_else(|| say::no_choice(&task.agent))).into());
        }
        chosen => chosen?,
    };
    match setting {
        Setting::Agent => {}
        Setting::Provider if offer.choices.provider.as_ref() == Some(&chosen) => {
            task.settings.model_provider = Some(chosen)
        }
        Setting::Provider => *offer = change_provider(tx, asker, task, chosen)?,
        Setting::Model => task.settings.model = Some(chosen),
        Setting::Thinking => task.settings.reasoning_effort = Some(chosen),
        Setting::Permissions => {
            task.settings.permission_mode =
                MODES.into_iter().find(|mode| mode.to_string() == chosen).unwrap_or_default();
        }
    }
    let efforts = offer.efforts(&task.settings);
    task.settings.reasoning_effort.take_if(|effort| offer.complete && !efforts.is_empty() && !efforts.contains(effort));
    Ok(())
}

/// The task keeps its identity and history: its conversation goes on in a copy.
fn change_provider(tx: &Tx, asker: &Asker, task: &mut Task, provider: String) -> Result<Offer> {
    archive::must_be_idle(task)?;
    let model = task.settings.model.clone().or_else(|| task.model_in_use.clone());
    let mut settings = Settings { model_provider: Some(provider), model, ..task.settings.clone() };
    let offer = offer(tx, asker, task, &settings)?;
    let models = &offer.choices.models;
    if !models.iter().any(|choice| Some(&choice.id) == settings.model.as_ref()) {
        let fallback = models.iter().find(|choice| choice.is_default).or(models.first());
        settings.model = fallback.map(|choice| choice.id.clone()).or(settings.model);
    }
    if let Some(session) = task.session_id().map(str::to_owned) {
        match fork::fork_session(tx, asker, task, session, None, settings.clone())? {
            Finding::Forked { session, model } => (task.session, task.model_in_use) = (Session::Resume(session), model),
            other => return Err(steps::refusal(other, say::cannot_fork(&task.agent))),
        }
    }
    task.settings = settings;
    Ok(offer)
}

fn offer(tx: &Tx, asker: &Asker, task: &Task, settings: &Settings) -> Result<Offer> {
    let query = Query::Choices {
        session: task.session_id().map(str::to_owned),
        cwd: task.cwd.clone(),
        settings: settings.clone(),
    };
    let mut choices = match steps::ask(tx, asker, &task.agent, query)? {
        Finding::Choices(choices) => choices,
        Finding::Failed(cause) => return Ok(Offer { trouble: Some(common::agent_failed(cause)), ..Offer::default() }),
        _ => return Ok(Offer::default()),
    };
    let Some(list) = choices.model_list.clone() else { return Ok(Offer { choices, complete: true, trouble: None }) };
    let (ids, complete) = match steps::want(tx, asker, Want::Models { agent: task.agent.clone(), list })? {
        Ok(Got::Models(ids)) if !ids.is_empty() => (ids, true),
        _ => (settings.model.clone().or_else(|| choices.model.clone()).into_iter().collect(), false),
    };
    // What the agent knows of a model holds whoever serves it.
    let known = std::mem::take(&mut choices.models);
    let describe = |id: String| {
        let found = known.iter().find(|choice| choice.id == id).cloned();
        found.unwrap_or(ModelChoice { id, is_default: false, efforts: Vec::new() })
    };
    choices.models = ids.into_iter().map(describe).collect();
    Ok(Offer { choices, complete, trouble: (!complete).then(say::no_model_list) })
}

fn options(offer: &Offer, settings: &Settings, setting: Setting) -> Vec<String> {
    match setting {
        Setting::Agent => Vec::new(),
        Setting::Provider => offer.choices.providers.clone(),
        Setting::Model => offer.models(),
        Setting::Thinking => offer.efforts(settings),
        Setting::Permissions => MODES.map(|mode| mode.to_string()).into(),
    }
}

fn pick(typed: &str, options: &[String]) -> std::result::Result<String, Failure> {
    let found = options
        .iter()
        .find(|option| *option == typed)
        .or_else(|| options.iter().find(|option| option.eq_ignore_ascii_case(typed)));
    found.cloned().ok_or_else(|| {
        let failure = Failure::user(say::not_a_choice(agentbot_model::headline(typed, 60)));
        nearest(typed, options).into_iter().fold(failure, |failure, option| failure.hint(say::nearest_choice(option)))
    })
}

/// Says what was saved, or why it could not be. Only the owner saves a default, and never `auto` this way.
fn save_default(tx: &Tx, asker: &Asker, task: &Task, setting: Setting, before: &Settings) -> Option<String> {
    let now = &task.settings;
    if asker.caller != Caller::Owner || (setting == Setting::Permissions && now.permission_mode == PermissionMode::Auto)
    {
        return None;
    }
    let saved = tx.setting.config.agent(&task.agent).and_then(|agent| {
        tx.setting.save_defaults(agent, |defaults| match setting {
            Setting::Permissions => defaults.permission_mode = now.permission_mode,
            Setting::Thinking => defaults.reasoning_effort = now.reasoning_effort.clone(),
            // A model makes sense only with its provider, and an effort with its model.
            Setting::Agent | Setting::Provider | Setting::Model => {
                (defaults.model_provider, defaults.model) = (now.model_provider.clone(), now.model.clone());
                defaults.reasoning_effort.take_if(|_| now.reasoning_effort != before.reasoning_effort);
            }
        })
    });
    Some(saved.map_or_else(say::default_not_saved, |()| say::saved_default(&task.agent)))
}

fn reply(tx: &Tx, task: &Task, tab: Setting, offer: Offer, mut notes: Vec<String>) -> Result<Reply> {
    let value = |settings: &Settings| match tab {
        Setting::Agent => None,
        Setting::Provider => settings.model_provider.clone(),
        Setting::Model => settings.model.clone(),
        Setting::Thinking => settings.reasoning_effort.clone(),
        Setting::Permissions => Some(settings.permission_mode.to_string()),
    };
    let Choices { provider, model, effort, .. } = offer.choices.clone();
    let in_force = Settings { model_provider: provider, model, reasoning_effort: effort, ..task.settings.clone() };
    let options = options(&offer, &task.settings, tab);
    notes.extend(offer.trouble.clone().or_else(|| options.is_empty().then(|| say::no_choice(&task.agent))));
    let default = tx.setting.config.agent(&task.agent).ok().and_then(|agent| value(&tx.setting.defaults(agent)));
    let card =
        Card { task: Some(task.id), tab, options, current: value(&task.settings).or(value(&in_force)), default, notes };
    let info = SettingsInfo {
        session: status::info(task, &tx.store.open_asks()?),
        reasoning_options: offer.efforts(&task.settings),
        providers: offer.choices.providers,
        models: offer.choices.models,
        permission_modes: MODES.into(),
    };
    Ok(show_with(card.view(), Data::Settings(Box::new(info))))
}
