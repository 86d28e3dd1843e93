//! The words on somebody else's card.

use serde_json::Value;

/// The fields that lead to words, in reading order, in each version of the card format.
const READ: [&str; 11] =
    ["header", "title", "subtitle", "body", "text", "content", "href", "fields", "columns", "elements", "actions"];

/// Nothing if it has no words. Cards nest freely and gain new elements, so no type describes them.
pub fn words(card: &str) -> Option<String> {
    let mut lines = Vec::new();
    collect(&serde_json::from_str(card).ok().filter(Value::is_object)?, &mut lines);
    lines.retain(|line| !line.trim().is_empty());
    (!lines.is_empty()).then(|| lines.join("\n"))
}

fn collect(node: &Value, lines: &mut Vec<String>) {
    match node {
        Value::String(text) => lines.push(text.clone()),
        Value::Array(nodes) => nodes.iter().for_each(|node| collect(node, lines)),
        Value::Object(_) if node["tag"] == "table" => table(node, lines),
        Value::Object(_) => READ.iter().for_each(|field| collect(&node[field], lines)),
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

fn table(table: &Value, lines: &mut Vec<String>) {
    let each = |field: &str| table[field].as_array().into_iter().flatten();
    let names = || each("columns").map(|column| column["name"].as_str().unwrap_or_default());
    lines.push(row(each("columns").map(|column| &column["display_name"])));
    lines.extend(each("rows").map(|cells| row(names().map(|name| &cells[name]))));
}

fn row<'a>(cells: impl Iterator<Item = &'a Value>) -> String {
    let cell = |cell: &Value| {
        let mut words = Vec::from_iter(cell.as_number().map(ToString::to_string));
        collect(cell, &mut words);
        words.join(" ")
    };
    cells.map(cell).collect::<Vec<_>>().join(" | ")
}
