//! The settings card: a tab for each setting, and a button for each choice.

use agentbot_model::command::Setting;
use agentbot_model::text::{command as common, task as say};
use agentbot_model::{Block, Button, Command, Invocation, PermissionMode, TaskId, View};

const TABS: [Setting; 5] = [Setting::Agent, Setting::Provider, Setting::Model, Setting::Thinking, Setting::Permissions];
/// A provider can list hundreds of models. The rest can be typed.
const MOST_OPTIONS: usize = 36;

pub struct Card {
    pub task: Option<TaskId>,
    pub tab: Setting,
    pub options: Vec<String>,
    pub current: Option<String>,
    pub default: Option<String>,
    pub notes: Vec<String>,
}

impl Card {
    pub fn view(&self) -> View {
        let tabs = TABS.map(|tab| self.button(label(tab), tab == self.tab, Command::Set { setting: tab, value: None }));
        let options: Vec<_> = self.options.iter().take(MOST_OPTIONS).map(|option| self.option(option)).collect();
        let more = self.options.len().checked_sub(MOST_OPTIONS).filter(|more| *more > 0).map(say::more_choices);
        let auto = Some(PermissionMode::Auto.to_string());
        let offer_auto = self.tab == Setting::Permissions && self.current == auto && self.default != auto;
        let scope = match self.tab {
            Setting::Agent => say::scope_agent(),
            Setting::Provider => say::scope_provider(),
            Setting::Model | Setting::Thinking | Setting::Permissions => say::scope_next_turn(),
        };
        View::titled(self.task.map_or_else(common::family_settings, say::settings_title))
            .extend(self.task.map(|_| Block::Buttons(tabs.into())))
            .with(Block::Fields(vec![(label(self.tab), self.current.clone().unwrap_or_else(say::agents_own))]))
            .extend((self.tab == Setting::Permissions).then(|| Block::Note(say::modes_explained())))
            .extend((!options.is_empty()).then_some(Block::Buttons(options)))
            .extend(self.notes.iter().cloned().chain(more).map(Block::Note))
            .extend(offer_auto.then(|| {
                Block::Buttons(vec![Button::danger(say::make_auto_default(), self.about(Command::AutoByDefault))])
            }))
            .with(Block::Markdown(format!("> {scope}")))
    }

    fn option(&self, option: &String) -> Button {
        let (current, default) = (self.current.as_ref() == Some(option), self.default.as_ref() == Some(option));
        let label = if default { say::default_choice(option) } else { option.clone() };
        let label = if current { format!("✓ {label}") } else { label };
        self.button(label, current, Command::Set { setting: self.tab, value: Some(option.clone()) })
    }

    fn button(&self, label: String, chosen: bool, command: Command) -> Button {
        if chosen { Button::primary(label, self.about(command)) } else { Button::plain(label, self.about(command)) }
    }

    fn about(&self, command: Command) -> Invocation {
        Invocation { task: self.task.map(|task| task.to_string()), command }
    }
}

fn label(setting: Setting) -> String {
    match setting {
        Setting::Agent => common::agent(),
        Setting::Provider => common::provider(),
        Setting::Model => common::model(),
        Setting::Thinking => common::thinking(),
        Setting::Permissions => common::permissions(),
    }
}
