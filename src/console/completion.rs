//! Tab completes the name of a command.

use agentbot_model::chat::VERBS;
use agentbot_model::text::console as text;
use reedline::{
    ColumnarMenu, Completer, CompletionResult, Emacs, KeyCode, KeyModifiers, MenuBuilder, Reedline, ReedlineEvent,
    ReedlineMenu, Span, Suggestion, default_emacs_keybindings,
};

const MENU: &str = "commands";

pub fn add_to(editor: Reedline) -> Reedline {
    let mut keys = default_emacs_keybindings();
    let open_or_next = ReedlineEvent::UntilFound(vec![ReedlineEvent::Menu(MENU.into()), ReedlineEvent::MenuNext]);
    keys.add_binding(KeyModifiers::NONE, KeyCode::Tab, open_or_next);
    let menu = ColumnarMenu::default().with_name(MENU).with_marker("› ");
    editor
        .with_completer(Box::new(Commands))
        .with_menu(ReedlineMenu::EngineCompleter(Box::new(menu)))
        .with_quick_completions(true)
        .with_edit_mode(Box::new(Emacs::new(keys)))
}

struct Commands;

impl Completer for Commands {
    fn complete(&mut self, line: &str, cursor: usize) -> CompletionResult {
        let typed = line.get(..cursor).unwrap_or_default().to_lowercase();
        let verbs = VERBS.iter().map(|verb| (verb.name, verb.summary));
        let suggestions =
            verbs.chain([("exit", text::about_exit as fn() -> String)]).map(|(name, summary)| Suggestion {
                value: format!("/{name}"),
                description: Some(summary()),
                span: Span::new(0, cursor),
                append_whitespace: true,
                ..Suggestion::default()
            });
        CompletionResult::fresh(
            suggestions.filter(|suggestion| suggestion.value.starts_with(&typed)).collect::<Vec<_>>(),
        )
    }
}
