//! MCP's forms, which both protocols pass on, as questions; and the answers in the form's own types.

use agentbot_model::text::agent as text;
use agentbot_model::{Answers, Question, QuestionOption};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Number, Value, json};

use crate::rpc::{Body, Refusal};

/// The id of the one question that stands for a form without fields.
const CONSENT: &str = "consent";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Elicitation {
    #[serde(default)]
    message: String,
    /// Missing where a person is to visit a page instead.
    requested_schema: Option<Schema>,
}

#[derive(Deserialize)]
struct Schema {
    properties: Option<Map<String, Value>>,
    required: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Property {
    #[serde(rename = "type")]
    kind: Kind,
    title: Option<String>,
    description: Option<String>,
    format: Option<String>,
    default: Option<Value>,
    items: Option<Enumeration>,
    #[serde(flatten)]
    enumeration: Enumeration,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    String,
    Number,
    Integer,
    Boolean,
    Array,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Enumeration {
    #[serde(rename = "enum")]
    values: Option<Vec<Value>>,
    enum_names: Option<Vec<String>>,
    #[serde(alias = "anyOf")]
    one_of: Option<Vec<Constant>>,
}

#[derive(Deserialize)]
struct Constant {
    #[serde(rename = "const")]
    value: Value,
    title: Option<String>,
    description: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Form {
    message: String,
    fields: Vec<Field>,
}

#[derive(Serialize, Deserialize)]
struct Field {
    question: Question,
    kind: Kind,
    /// What each of the question's options stands for.
    values: Vec<Value>,
    default: Option<Value>,
}

/// The result for a form that is not filled in: `decline` if a person said no, or else `cancel`.
pub fn unfilled(action: &str) -> Value {
    json!({"action": action})
}

/// The Claude adapter follows each choice with a field of this name, for an answer of one's own.
fn own_answer(id: &str) -> String {
    format!("{id}_custom")
}

fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

impl Form {
    pub fn parse(params: Body) -> Result<Self, Refusal> {
        let Elicitation { message, requested_schema } = params.parse().ok_or(Refusal::Unreadable)?;
        let Schema { properties, required } = requested_schema.ok_or(Refusal::Unsupported)?;
        let mut fields: Vec<Field> = Vec::new();
        for (id, property) in properties.into_iter().flatten() {
            let required = required.as_ref().is_some_and(|required| required.contains(&id));
            let choice =
                fields.last_mut().filter(|last| !last.values.is_empty() && own_answer(&last.question.id) == id);
            match (Property::deserialize(property).ok().and_then(|property| property.field(id, required)), choice) {
                (Some(own), Some(choice)) if own.is_optional_text() => choice.question.other = true,
                (Some(field), _) => fields.push(field),
                (None, _) if required => return Err(Refusal::Unreadable),
                (None, _) => {}
            }
        }
        Ok(Self { message, fields })
    }

    /// The introduction and the questions.
    pub fn shown(&self) -> (Option<String>, Vec<Question>) {
        if !self.fields.is_empty() {
            let intro = Some(self.message.clone()).filter(|message| !message.trim().is_empty());
            return (intro, self.fields.iter().map(|field| field.question.clone()).collect());
        }
        let (id, text, options) = (CONSENT.to_owned(), self.message.clone(), options(&yes_or_no()));
        (None, vec![Question { id, text, options, multiple: false, other: false, required: true, secret: false }])
    }

    /// The request's result. The error tells the person which answer will not do.
    pub fn filled(&self, answers: &Answers) -> Result<Value, String> {
        if self.fields.is_empty() && answers.get(CONSENT) != Some(&vec![text::yes()]) {
            return Ok(unfilled("decline"));
        }
        let mut content = Map::new();
        for field in &self.fields {
            field.fill(answers.get(&field.question.id).map_or(&[], Vec::as_slice), &mut content)?;
        }
        Ok(json!({"action": "accept", "content": content}))
    }
}

impl Property {
    fn field(self, id: String, required: bool) -> Option<Field> {
        let constants = match self.kind {
            Kind::Boolean => yes_or_no(),
            Kind::Array => Some(self.items?.constants()).filter(|constants| !constants.is_empty())?,
            Kind::String | Kind::Number | Kind::Integer => self.enumeration.constants(),
        };
        let text = match (self.title, self.description) {
            (Some(title), Some(description)) => format!("{title}: {description}"),
            (title, description) => title.or(description).unwrap_or_else(|| id.clone()),
        };
        let question = Question {
            id,
            text,
            options: options(&constants),
            multiple: self.kind == Kind::Array,
            other: false,
            required: required && self.default.is_none(),
            secret: self.format.as_deref() == Some("password"),
        };
        let values = constants.into_iter().map(|constant| constant.value).collect();
        Some(Field { question, kind: self.kind, values, default: self.default })
    }
}

impl Enumeration {
    fn constants(self) -> Vec<Constant> {
        let mut names = self.enum_names.into_iter().flatten();
        let listed = self.values.into_iter().flatten();
        let listed = listed.map(|value| Constant { value, title: names.next(), description: None });
        self.one_of.unwrap_or_else(|| listed.collect())
    }
}

fn yes_or_no() -> Vec<Constant> {
    let constant = |(value, title)| Constant { value: Value::Bool(value), title: Some(title), description: None };
    [(true, text::yes()), (false, text::no())].map(constant).into()
}

/// An answer names its option by the label, so no two may share one.
fn options(constants: &[Constant]) -> Vec<QuestionOption> {
    let option = |Constant { value, title, description }: &Constant| {
        let label = match title {
            Some(name) if constants.iter().filter(|other| other.title == *title).count() == 1 => name.clone(),
            Some(name) => format!("{name} ({})", plain(value)),
            None => plain(value),
        };
        QuestionOption { label, description: description.clone() }
    };
    constants.iter().map(option).collect()
}

impl Field {
    fn is_optional_text(&self) -> bool {
        self.kind == Kind::String && self.values.is_empty() && !self.question.required
    }

    fn fill(&self, answers: &[String], content: &mut Map<String, Value>) -> Result<(), String> {
        let Question { id, text: name, options, other, required, .. } = &self.question;
        let (mut values, mut own) = (Vec::new(), Vec::new());
        for answer in answers.iter().filter(|answer| !answer.trim().is_empty()) {
            match options.iter().zip(&self.values).find(|(option, _)| option.label == *answer) {
                Some((_, value)) => values.push(value.clone()),
                None if options.is_empty() => values.push(self.typed(answer)?),
                None if *other => own.push(answer.as_str()),
                None => return Err(text::needs_an_option(name)),
            }
        }
        let value = match self.kind {
            _ if values.is_empty() => self.default.clone(),
            Kind::Array => Some(Value::Array(values)),
            _ => values.into_iter().next(),
        };
        if value.is_none() && *required {
            return Err(text::needs_an_answer(name));
        }
        content.extend(value.map(|value| (id.clone(), value)));
        content.extend((!own.is_empty()).then(|| (own_answer(id), own.join("\n").into())));
        Ok(())
    }

    fn typed(&self, answer: &str) -> Result<Value, String> {
        let (name, digits) = (&self.question.text, answer.trim());
        let whole = digits.parse::<i64>().ok().map(Number::from);
        let number = match self.kind {
            Kind::Integer => whole.ok_or_else(|| text::needs_a_whole_number(name)),
            Kind::Number => {
                whole.or_else(|| Number::from_f64(digits.parse().ok()?)).ok_or_else(|| text::needs_a_number(name))
            }
            Kind::String | Kind::Boolean | Kind::Array => return Ok(answer.into()),
        };
        number.map(Value::Number)
    }
}
