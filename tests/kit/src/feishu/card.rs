//! The rules for a card of schema 2.0.

use std::collections::HashSet;

use serde_json::Value;

use super::Rules;
use super::api::{Error, Outcome};
use super::content::{Button, Version};
use super::form::{FIELDS, Layout};
use super::markdown::{self, Tables};
use super::world::exists;
use crate::server::{array, string};

const BAD_JSON: i64 = 200621;
const OTHER: i64 = 11310;
const CONTAINERS: [&str; 4] = ["collapsible_panel", "column_set", "form", "interactive_container"];
const TEXTS: [&str; 2] = ["plain_text", "lark_md"];
const LAYOUT: &str = "direction padding horizontal_spacing vertical_spacing horizontal_align vertical_align";

/// The properties that a tag needs, and those that it may have besides `element_id` and `margin`.
fn properties(tag: &str) -> Option<(&'static str, String)> {
    let control = "name required disabled width behaviors confirm";
    Some(match tag {
        "markdown" => ("content", "text_size text_align icon".into()),
        "plain_text" | "lark_md" => ("content", "text_size text_color text_align lines".into()),
        "standard_icon" => ("token", "color size".into()),
        "div" => ("text", "icon width".into()),
        "hr" => ("", String::new()),
        "img" => ("img_key alt", "title scale_type size corner_radius transparent preview".into()),
        "collapsible_panel" => ("header elements", format!("expanded border background_color {LAYOUT}")),
        "column_set" => ("columns", "flex_mode horizontal_spacing horizontal_align background_style".into()),
        "column" => ("elements", format!("width weight background_style {LAYOUT}")),
        "form" => ("name elements", LAYOUT.into()),
        "interactive_container" => (
            "elements",
            format!("behaviors confirm disabled width background_style has_border border_color corner_radius {LAYOUT}"),
        ),
        "button" => ("text", format!("type size icon hover_tips disabled_tips form_action_type {control}")),
        "select_static" => ("options", format!("type placeholder initial_index initial_option {control}")),
        "multi_select_static" => ("options", format!("type placeholder selected_values {control}")),
        "overflow" => ("options", "width behaviors confirm".into()),
        "input" => ("", format!("label label_position placeholder default_value input_type max_length rows {control}")),
        _ => return None,
    })
}

/// The values that a property of a tag may have, where they are a closed set.
fn choices(tag: &str, property: &str) -> Option<&'static str> {
    Some(match (tag, property) {
        ("button", "type") => "default primary danger text primary_text danger_text primary_filled danger_filled laser",
        ("button", "size") => "tiny small medium large",
        ("button", "form_action_type") => "submit reset",
        ("column_set", "flex_mode") => "none stretch flow bisect trisect",
        ("input", "input_type") => "text multiline_text password",
        ("config", "width_mode") => "default compact fill",
        ("header", "template") => {
            "default blue wathet turquoise green yellow orange red carmine violet purple indigo grey"
        }
        _ => return None,
    })
}

pub(super) fn check(card: &Value, rules: &Rules, version: &mut Version) -> Outcome<()> {
    shape(card, "card", "schema body", "config header card_link")?;
    ensure(card["schema"] == "2.0", BAD_JSON, "schema is not \"2.0\"")?;
    if let Some(config) = card.get("config") {
        let known = "update_multi width_mode summary enable_forward streaming_mode streaming_config style locales";
        shape(config, "config", "", known)?;
        ensure(config["update_multi"] != false, OTHER, "update_multi cannot be false in schema 2.0")?;
        config.get("summary").map_or(Ok(()), |summary| shape(summary, "summary", "content", "i18n_content"))?;
    }
    let mut reader = Reader { version, elements: 0, tables: 0, names: HashSet::new(), within: Vec::new() };
    if let Some(header) = card.get("header") {
        shape(header, "header", "title", "subtitle template icon padding")?;
        reader.children(header)?;
    }
    shape(&card["body"], "body", "elements", LAYOUT)?;
    reader.children(&card["body"])?;
    ensure(reader.elements <= 200, OTHER, "element exceeds the limit")?;
    ensure(reader.tables <= rules.card_tables, OTHER, "card table number over limit")
}

struct Reader<'a> {
    version: &'a mut Version,
    elements: usize,
    tables: usize,
    /// Element ids and the names of controls.
    names: HashSet<(&'static str, &'a str)>,
    /// The containers around the element in hand.
    within: Vec<&'a str>,
}

impl<'a> Reader<'a> {
    fn element(&mut self, element: &'a Value) -> Outcome<()> {
        let tag = string(&element["tag"]);
        let unknown = error(200861, &format!("cards of schema V2 do not support the tag {tag:?}"));
        let (needed, allowed) = properties(tag).ok_or(unknown)?;
        shape(element, tag, needed, &format!("tag element_id margin {allowed}"))?;
        self.elements += 1;
        self.identity(tag, element)?;
        behaviours(element)?;
        let depth = self.within.len();
        self.within.extend(CONTAINERS.contains(&tag).then_some(tag));
        ensure(self.within.len() <= 5, OTHER, "containers are nested more than 5 deep")?;
        let shown = self.version.text.len();
        if tag == "form" {
            ensure(depth == 0, OTHER, "a form must be at the root")?;
            self.version.forms.push(Layout::after(shown));
        }
        self.children(element)?;
        self.within.truncate(depth);
        match tag {
            "plain_text" => self.version.add_line(string(&element["content"])),
            "markdown" | "lark_md" => self.markdown(string(&element["content"]))?,
            "img" => return Err(error(200570, "card contains invalid image keys")),
            "button" => {
                self.version.text.truncate(shown);
                self.button(element)?;
            }
            "form" => {
                let submits = self.version.forms.last().is_some_and(|form| !form.submits.is_empty());
                ensure(submits, OTHER, "a form needs a submit button")?;
            }
            _ if FIELDS.contains(&tag) => {
                self.version.text.truncate(shown);
                self.field(element)?;
            }
            _ => {}
        }
        Ok(())
    }

    /// Visits what an element, or an untagged part of one, holds, in the order in which it is shown.
    fn children(&mut self, parent: &'a Value) -> Outcome<()> {
        if let Some(header) = parent.get("header") {
            let known = "icon icon_position icon_expanded_angle background_color vertical_align padding position width";
            shape(header, "panel header", "title", known)?;
            self.children(header)?;
        }
        if let Some(confirm) = parent.get("confirm") {
            shape(confirm, "confirm", "title text", "")?;
            self.children(confirm)?;
        }
        for slot in ["title", "subtitle", "text", "label", "placeholder", "alt", "hover_tips", "disabled_tips", "icon"]
        {
            let Some(child) = parent.get(slot) else { continue };
            let tag = string(&child["tag"]);
            let fits =
                TEXTS.contains(&tag) || [("title", "markdown"), ("icon", "standard_icon")].contains(&(slot, tag));
            ensure(fits, BAD_JSON, &format!("{slot} cannot be {child}"))?;
            self.element(child)?;
        }
        let mut values = HashSet::new();
        for option in array(&parent["options"]) {
            shape(option, "option", "text value", "icon multi_url")?;
            ensure(values.insert(string(&option["value"])), OTHER, "the values of options are not unique strings")?;
            self.children(option)?;
        }
        for (slot, child) in
            ["columns", "elements"].iter().flat_map(|slot| array(&parent[slot]).iter().map(move |child| (*slot, child)))
        {
            let tag = string(&child["tag"]);
            let fits = (tag == "column") == (slot == "columns") && !TEXTS.contains(&tag);
            ensure(fits, BAD_JSON, &format!("{tag} cannot be among {slot}"))?;
            self.element(child)?;
        }
        Ok(())
    }

    fn identity(&mut self, tag: &str, element: &'a Value) -> Outcome<()> {
        if let Some(id) = element.get("element_id").map(string) {
            let spelt = id.starts_with(|c: char| c.is_ascii_alphabetic())
                && id.len() <= 20
                && id.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            ensure(spelt, OTHER, &format!("element_id {id:?} is invalid"))?;
            ensure(self.names.insert(("id", id)), 300301, &format!("element_id {id:?} is duplicated"))?;
        }
        if tag == "form" || self.in_form() && (tag == "button" || FIELDS.contains(&tag)) {
            let name = string(&element["name"]);
            ensure(
                !name.is_empty() && self.names.insert(("name", name)),
                200530,
                "a form's control needs a unique name",
            )?;
        }
        Ok(())
    }

    fn markdown(&mut self, content: &str) -> Outcome<()> {
        let seen = markdown::read(content, Tables::Shown);
        ensure(seen.tables <= 4, OTHER, "card table number over limit")?;
        ensure(seen.images.is_empty(), 200570, "card contains invalid image keys")?;
        let known = seen.mentions.iter().all(|id| id == "all" || exists(id));
        ensure(known, 100290, "there is an invalid user resource (at/person) in your card")?;
        self.tables += seen.tables;
        self.version.add_line(&seen.text);
        self.version.links.extend(seen.links);
        self.version.mentions.extend(seen.mentions);
        Ok(())
    }

    fn in_form(&self) -> bool {
        self.within.contains(&"form")
    }

    fn field(&mut self, field: &Value) -> Outcome<()> {
        ensure(field["max_length"].as_u64() <= Some(1000), OTHER, "max_length is over 1000")?;
        ensure(self.in_form() || field["tag"] != "multi_select_static", OTHER, "a multiple choice needs a form")?;
        if self.in_form() {
            self.version.add_line(string(&field["label"]["content"]));
            self.version.forms.last_mut().unwrap().add_field(&self.version.text, field);
        }
        Ok(())
    }

    fn button(&mut self, button: &Value) -> Outcome<()> {
        let label = string(&button["text"]["content"]);
        ensure(label.chars().count() <= 100, OTHER, "a button's text is over 100 characters")?;
        let acts_on_form = button.get("form_action_type").is_some();
        ensure(self.in_form() || !acts_on_form, OTHER, "form_action_type needs a form")?;
        if button["form_action_type"] == "submit" {
            self.version.forms.last_mut().unwrap().submits.push((label.into(), string(&button["name"]).into()));
        }
        let behaviours = array(&button["behaviors"]);
        self.version.links.extend(behaviours.iter().filter_map(|each| each["default_url"].as_str()).map(String::from));
        let value = behaviours.iter().find_map(|each| each.get("value")).cloned().unwrap_or_default();
        self.version.buttons.push(Button { label: label.into(), value, disabled: button["disabled"] == true });
        Ok(())
    }
}

fn behaviours(element: &Value) -> Outcome<()> {
    array(&element["behaviors"]).iter().try_for_each(|behaviour| match string(&behaviour["type"]) {
        "open_url" => shape(behaviour, "behaviour", "type default_url", "pc_url ios_url android_url"),
        "callback" if behaviour["value"].is_object() => shape(behaviour, "behaviour", "type value", ""),
        _ => Err(error(BAD_JSON, &format!("the behaviour {behaviour} is invalid"))),
    })
}

/// Checks an object against the names that it needs and those that it may have.
fn shape(value: &Value, what: &str, needed: &str, allowed: &str) -> Outcome<()> {
    let object = value.as_object().ok_or_else(|| error(BAD_JSON, &format!("{what} is not an object")))?;
    for name in needed.split_whitespace() {
        ensure(object.contains_key(name), BAD_JSON, &format!("{what} needs {name}"))?;
    }
    for (name, value) in object {
        let known = needed.split(' ').chain(allowed.split(' ')).any(|known| known == name);
        ensure(known, BAD_JSON, &format!("unknown property {name} in {what}"))?;
        let fits = match name.as_str() {
            "content" | "name" | "element_id" => value.is_string(),
            "elements" | "columns" | "options" | "behaviors" => value.is_array(),
            "expanded" | "disabled" | "required" | "update_multi" => value.is_boolean(),
            "border" => !string(&value["color"]).starts_with('#'),
            _ => choices(what, name).is_none_or(|choices| choices.split(' ').any(|choice| value == choice)),
        };
        ensure(fits, BAD_JSON, &format!("{name} in {what} cannot be {value}"))?;
    }
    Ok(())
}

fn ensure(condition: bool, code: i64, message: &str) -> Outcome<()> {
    if condition { Ok(()) } else { Err(error(code, message)) }
}

fn error(code: i64, message: &str) -> Error {
    Error::refused(230099, format!("Failed to create card content, ext=ErrCode: {code}; ErrMsg: {message};"))
}
