//! A card's form, as a person fills it in.

use serde_json::{Map, Value, json};

use super::{Click, Message, OWNER};
use crate::server::{array, string};

pub(super) const FIELDS: [&str; 3] = ["input", "select_static", "multi_select_static"];

#[derive(Clone, Debug, Default)]
pub(super) struct Layout {
    fields: Vec<Field>,
    /// The label and name of each submit button.
    pub submits: Vec<(String, String)>,
    /// How much of the card's text stands before the next field's question.
    read: usize,
}

#[derive(Clone, Debug)]
struct Field {
    /// The text above it.
    question: String,
    element: Value,
}

impl Layout {
    /// For a form that follows this much of the card's text.
    pub fn after(read: usize) -> Layout {
        Layout { read, ..Layout::default() }
    }

    /// `shown` is the card's text so far. A field that directly follows another belongs to the same question.
    pub fn add_field(&mut self, shown: &str, element: &Value) {
        let question = match (&shown[self.read..], self.fields.last()) {
            ("", Some(above)) => above.question.clone(),
            (question, _) => question.into(),
        };
        self.read = shown.len();
        self.fields.push(Field { question, element: element.clone() });
    }
}

/// See [`Message::form`]. A question is named by any words that stand above its fields.
#[must_use = "nothing is sent until the form is submitted"]
pub struct Form {
    message: Message,
    layout: Layout,
    values: Map<String, Value>,
}

impl Form {
    pub(super) fn new(message: Message, layout: Layout) -> Form {
        Form { message, layout, values: Map::new() }
    }

    /// Picks an option, or one more where several may be picked.
    #[track_caller]
    pub fn choose(mut self, question: &str, label: &str) -> Form {
        let menu = self.field(question, "select_static");
        let option = array(&menu["options"]).iter().find(|option| option["text"]["content"] == label);
        let value = option.unwrap_or_else(|| panic!("no option {label:?} in {menu}"))["value"].clone();
        let entered = self.values.entry(string(&menu["name"])).or_insert(json!([]));
        match entered.as_array_mut().filter(|_| menu["tag"] == "multi_select_static") {
            Some(chosen) => chosen.push(value),
            None => *entered = value,
        }
        self
    }

    #[track_caller]
    pub fn write(mut self, question: &str, text: &str) -> Form {
        let input = self.field(question, "input");
        assert!(text.chars().count() as u64 <= input["max_length"].as_u64().unwrap_or(1000), "too long for {input}");
        self.values.insert(string(&input["name"]).into(), text.into());
        self
    }

    /// Whether what is typed there is shown as dots.
    #[track_caller]
    pub fn hides(&self, question: &str) -> bool {
        self.field(question, "input")["input_type"] == "password"
    }

    /// The client submits nothing while a required field is empty.
    pub fn is_complete(&self) -> bool {
        let mut required = self.layout.fields.iter().filter(|field| field.element["required"] == true);
        required.all(|field| self.values.get(string(&field.element["name"])).is_some_and(|value| value != ""))
    }

    /// Clicks the button with this label as the owner, and waits for the answer.
    #[track_caller]
    pub fn submit(&self, label: &str) -> Click {
        self.submit_as(label, OWNER).expect("the click got no answer")
    }

    /// The card may have changed since. Only the button's name comes back, never its value.
    #[track_caller]
    pub fn submit_as(&self, label: &str, open_id: &str) -> Option<Click> {
        assert!(self.is_complete(), "a required field is empty");
        let button = self.layout.submits.iter().find(|(shown, _)| shown == label);
        let (_, name) = button.unwrap_or_else(|| panic!("no submit button {label:?} on {:?}", self.message));
        self.message.act(json!({"tag": "button", "name": name, "form_value": self.values}), open_id)
    }

    #[track_caller]
    fn field(&self, question: &str, tag: &str) -> Value {
        let fits = |field: &&Field| field.question.contains(question) && string(&field.element["tag"]).ends_with(tag);
        match self.layout.fields.iter().filter(fits).collect::<Vec<_>>()[..] {
            [field] => field.element.clone(),
            ref found => panic!("{} of {tag} under {question:?} on {:?}", found.len(), self.message),
        }
    }
}
