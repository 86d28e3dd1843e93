//! Buttons and forms.

use agentbot_model::text::channel as text;
use agentbot_model::{Button, ButtonStyle, Question, headline};
use serde_json::{Value, json};

use super::inline::Inline;
use super::{literal, markdown, plain_text};
use crate::feishu::form::Names;
use crate::plain::{heading, numbered};

const LONGEST_LABEL: usize = 99;
/// The most that Feishu allows.
const LONGEST_ANSWER: usize = 1000;

pub fn button(button: &Button) -> Value {
    let mut drawn = face(button);
    drawn["behaviors"] = json!([{ "type": "callback", "value": button.invocation }]);
    drawn
}

fn face(button: &Button) -> Value {
    let style = match button.style {
        ButtonStyle::Plain => "default",
        ButtonStyle::Primary => "primary_filled",
        ButtonStyle::Danger => "danger",
    };
    json!({ "tag": "button", "text": label(&button.label), "type": style })
}

fn label(text: &str) -> Value {
    plain_text(&headline(text, LONGEST_LABEL))
}

/// It wraps on to further lines where the screen is narrow.
pub fn row(buttons: impl Iterator<Item = Value>) -> Value {
    let columns = buttons.map(|button| json!({ "tag": "column", "width": "auto", "elements": [button] }));
    json!({ "tag": "column_set", "flex_mode": "flow", "columns": columns.collect::<Vec<_>>() })
}

/// `number` tells it from the card's other forms.
pub fn form(number: usize, questions: &[Question], submit: &Button) -> Value {
    let (names, mut elements) = (Names(number), Vec::new());
    for (place, question) in questions.iter().enumerate() {
        elements.push(markdown(&Inline::strong(&heading(questions, place))));
        if !question.options.is_empty() {
            // A menu has no room for descriptions, and hides its options until it is opened.
            elements.push(literal(&numbered(&question.options).collect::<Vec<_>>().join("\n")));
            elements.push(menu(question, names.choice(place)));
        }
        if question.options.is_empty() || question.other {
            elements.push(input(question, names.text(place)));
        }
    }
    let mut button = face(submit);
    button["form_action_type"] = "submit".into();
    button["name"] = names.submit(questions.len(), &submit.invocation).into();
    elements.push(button);
    json!({ "tag": "form", "name": names.form(), "elements": elements })
}

fn menu(question: &Question, name: String) -> Value {
    let (tag, placeholder) = match question.multiple {
        true => ("multi_select_static", text::choose_any()),
        false => ("select_static", text::choose_one()),
    };
    let options = question.options.iter().enumerate();
    let options = options.map(|(place, option)| json!({ "text": label(&option.label), "value": place.to_string() }));
    json!({
        "tag": tag,
        "name": name,
        "placeholder": plain_text(&placeholder),
        "options": options.collect::<Vec<_>>(),
        "required": question.required && !question.other,
        "width": "fill",
    })
}

fn input(question: &Question, name: String) -> Value {
    let alone = question.options.is_empty();
    json!({
        "tag": "input",
        "name": name,
        "placeholder": plain_text(&if alone { text::your_answer() } else { text::other_answer() }),
        "input_type": if question.secret { "password" } else if alone { "multiline_text" } else { "text" },
        "max_length": LONGEST_ANSWER,
        "required": question.required && alone,
        "width": "fill",
    })
}
