use agentbot_model::{Command, Filled, TurnId};
use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::Addressee::{self, Bot, Nobody, Others};
use crate::feishu::form::Names;
use crate::testing::{seeded, submit};

const BOT: Option<&str> = Some("ou_bot");

fn incoming(kind: &str, event: Value, bot: Option<&str>) -> Incoming {
    let envelope = json!({ "schema": "2.0", "header": { "event_id": "e1", "event_type": kind }, "event": event });
    match super::event(envelope.to_string().as_bytes(), bot).unwrap() {
        Event::Incoming(incoming) => incoming,
        Event::Unplaced(message) => panic!("{message:?} has no topic"),
        Event::Other(kind) => panic!("{kind} was ignored"),
    }
}

/// A group message, with these fields added or changed.
fn received(changes: Value, bot: Option<&str>) -> Message {
    let mut message = json!({
        "message_id": "om_1", "chat_id": "oc_1", "chat_type": "group", "create_time": "1700000000123",
        "message_type": "text", "content": r#"{"text":"hi"}"#,
    });
    message.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    let sender = json!({ "sender_id": { "open_id": "ou_me" }, "sender_type": "user" });
    match incoming("im.message.receive_v1", json!({ "sender": sender, "message": message }), bot) {
        Incoming::Message(message) => message,
        other => panic!("{other:?}"),
    }
}

/// Those of the bot (`@_user_1`) and Li (`@_user_10`) whom the content names.
fn mentions(content: &str) -> Vec<Value> {
    let bot = content.replace("@_user_10", "").contains("@_user_1");
    let all = [(bot, "@_user_1", "ou_bot", "Bot"), (content.contains("@_user_10"), "@_user_10", "ou_li", "Li")];
    let named = all.into_iter().filter(|(named, ..)| *named);
    named.map(|(_, key, id, name)| json!({ "key": key, "id": { "open_id": id }, "name": name })).collect()
}

fn read(kind: &str, content: Value) -> (String, Addressee, Vec<String>) {
    let content = content.to_string();
    let message = received(json!({ "message_type": kind, "mentions": mentions(&content), "content": content }), BOT);
    let named = [message.carried(), message.unread].concat();
    (message.text, message.addressee, named)
}

#[test]
fn text_is_kept_apart_from_its_mentions() {
    let cases = [
        ("  <p class=\"x\">Hi</p> &amp; \r\n", "  <p class=\"x\">Hi</p> &amp; \r\n", Nobody),
        (" @_user_1 @_user_1\u{a0}/new ", "/new ", Bot),
        ("@_user_1 \n    indented", "    indented", Bot),
        ("@_user_10 ask @_user_1 too", "@Li ask @Bot too", Bot),
        ("@_user_10 lunch?", "@Li lunch?", Others),
        ("@_all hello", "@all hello", Others),
        ("@_allowed @_user_7 @_", "@_allowed @_user_7 @_", Nobody),
    ];
    for (typed, text, addressee) in cases {
        assert_eq!(read("text", json!({ "text": typed })), (text.to_owned(), addressee, vec![]));
    }
}

#[test]
fn a_bot_that_does_not_know_itself_is_not_addressed() {
    let content = r#"{"text":"@_user_1 hi"}"#;
    let message = received(json!({ "content": content, "mentions": mentions(content) }), None);
    assert_eq!((message.text.as_str(), message.addressee), ("@Bot hi", Others));
}

#[test]
fn everyone_with_an_empty_id_is_not_the_bot() {
    for bot in [None, BOT] {
        let mentions = json!([{ "key": "@_all", "id": { "open_id": "" }, "name": "" }]);
        let message = received(json!({ "content": r#"{"text":"@_all hi"}"#, "mentions": mentions }), bot);
        assert_eq!((message.text.as_str(), message.addressee), ("@all hi", Others));
    }
}

#[test]
fn rich_text_keeps_code_indentation_and_links() {
    let post = json!({ "title": "", "content": [
        [{ "tag": "at", "user_id": "@_user_1", "user_name": "Bot" }, { "tag": "text", "text": " fix ", "style": ["bold"] },
         { "tag": "a", "text": "main.rs", "href": "http://main.rs" }],
        [{ "tag": "img", "image_key": "img_1" }],
        [{ "tag": "text", "text": "  see " }, { "tag": "a", "text": "this", "href": "https://a.test/?a=1&b_c" }],
        [],
        [{ "tag": "code_block", "language": "PYTHON", "text": "if x:\n    y('```')\n" }, { "tag": "emotion", "emoji_type": "OK" }],
    ]});
    let text = "fix main.rs\n  see [this](https://a.test/?a=1&b_c)\n\n````python\nif x:\n    y('```')\n````\n:OK:";
    let expected = (text.to_owned(), Bot, vec!["image".to_owned()]);
    assert_eq!(read("post", post.clone()), expected);
    assert_eq!(read("post", json!({ "zh_cn": post })), expected);
}

#[test]
fn the_newer_form_of_rich_text_is_preferred() {
    let post = json!({
        "content": [[{ "tag": "at", "user_id": "@_user_1" }]],
        "content_v2": [[{ "tag": "md", "text": "<at user_id=\"ou_bot\">Bot</at> **a** <at user_id=\"x\"></at>" }]],
    });
    assert_eq!(read("post", post), ("**a** <at user_id=\"x\"></at>".to_owned(), Bot, vec![]));
}

#[test]
fn other_content_is_named_and_never_passed_on() {
    let names =
        [("audio", "voice message"), ("vote", "content of the kind “vote”"), ("text", "content of the kind “text”")];
    for (kind, name) in names {
        assert_eq!(read(kind, json!({ "file_key": "f" })), (String::new(), Nobody, vec![name.to_owned()]));
    }
}

#[test]
fn a_card_is_read_in_order_and_without_its_markup() {
    let plain = |text| json!({ "tag": "plain_text", "content": text });
    let card = json!({ "schema": "2.0", "config": { "summary": plain("hidden") }, "body": { "elements": [
        { "tag": "column_set", "columns": [{ "elements": [{ "tag": "markdown", "content": "**red**" }] }] },
        { "tag": "table", "columns": [{ "name": "b", "display_name": "Job" }, { "name": "a", "display_name": "Tries" }],
          "rows": [{ "a": 2, "b": "lint" }] },
        { "tag": "button", "text": plain("Retry"), "value": { "text": "hidden" } },
    ]}, "header": { "title": plain("Build") } });
    assert_eq!(card::words(&card.to_string()).as_deref(), Some("Build\n**red**\nJob | Tries\nlint | 2\nRetry"));
    assert_eq!([r#"{"type":"template"}"#, "\"text\"", "{"].map(card::words), [None, None, None]);
}

#[test]
fn only_a_thread_id_makes_a_topic() {
    let place = |changes| {
        let message = received(changes, BOT);
        [message.conversation.thread, message.topic_root.map(|id| id.0), message.quoted.map(|id| id.0)]
            .map(Option::unwrap_or_default)
    };
    assert_eq!(place(json!({ "thread_id": "", "root_id": "" })), ["", "", ""]);
    assert_eq!(place(json!({ "root_id": "om_top", "parent_id": "om_q" })), ["", "", "om_q"]);
    assert_eq!(place(json!({ "thread_id": "omt_1" })), ["omt_1", "om_1", ""]);
    assert_eq!(
        place(json!({ "thread_id": "omt_1", "root_id": "om_top", "parent_id": "om_top" })),
        ["omt_1", "om_top", ""]
    );
}

#[test]
fn a_listed_message_equals_its_event() {
    let content = r#"{"text":"@_user_1 hi"}"#;
    let listed = |sender_type: &str, deleted: bool| {
        let item = json!({
            "message_id": "om_1", "chat_id": "oc_1", "create_time": "1700000000123", "msg_type": "text", "deleted": deleted,
            "sender": { "id": "ou_me", "sender_type": sender_type }, "body": { "content": content },
            "mentions": [{ "key": "@_user_1", "id": "ou_bot", "name": "Bot" }],
        });
        serde_json::from_value::<Listed>(item).unwrap().into_message(false, BOT)
    };
    let event = received(json!({ "content": content, "mentions": mentions(content) }), BOT);
    assert_eq!(event.sent_at.as_millisecond(), 1_700_000_000_123);
    assert_eq!([listed("user", false), listed("user", true), listed("app", false)], [Some(event), None, None]);
}

#[test]
fn clicks_and_recalls() {
    let (message, invocation) = (MessageId("om_1".into()), Command::Stop { turn: Some(TurnId(9)) }.on(7));
    let trigger = json!({
        "operator": { "open_id": "ou_me" }, "action": { "tag": "button", "value": invocation },
        "context": { "open_message_id": "om_1", "open_chat_id": "oc_1" },
    });
    let click = Click {
        event: "e1".into(),
        chat: "oc_1".into(),
        message: message.clone(),
        sender: "ou_me".into(),
        invocation,
        filled: Vec::new(),
    };
    assert_eq!(incoming("card.action.trigger", trigger, BOT), Incoming::Click(click));
    assert_eq!(incoming("im.message.recalled_v1", json!({ "message_id": "om_1" }), BOT), Incoming::Recalled(message));
}

fn clicked(action: Value) -> (Invocation, Vec<Filled>) {
    let context = json!({ "open_message_id": "om_1", "open_chat_id": "oc_1" });
    let trigger = json!({ "operator": { "open_id": "ou_me" }, "action": action, "context": context });
    match incoming("card.action.trigger", trigger, BOT) {
        Incoming::Click(click) => (click.invocation, click.filled),
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_submitted_form_has_an_entry_for_each_question() {
    let name = Names(1).submit(4, &submit().invocation);
    let values = json!({ "choice_1_0": "2", "text_1_0": " ", "choice_1_1": ["10", "x", "9"], "text_1_1": "more",
        "choice_1_2": null, "text_0_3": "of another form", "text_1_99999999999": "of no question" });
    let filled = vec![
        Filled { chosen: vec![2], text: None },
        Filled { chosen: vec![9, 10], text: Some("more".into()) },
        Filled::default(),
        Filled::default(),
    ];
    for value in [Value::Null, json!({})] {
        let action = json!({ "name": name, "form_value": values, "value": value });
        assert_eq!(clicked(action), (submit().invocation, filled.clone()));
    }
    assert_eq!(clicked(json!({ "name": name })), (submit().invocation, vec![Filled::default(); 4]));
}

#[test]
fn only_a_new_name_is_a_renaming() {
    let update = |after: Value| {
        let update = json!({ "chat_id": "oc_1", "operator_id": { "open_id": "ou_me" },
            "before_change": { "name": "A" }, "after_change": after });
        serde_json::from_value::<ChatUpdate>(update).unwrap().into_renaming("e1".into())
    };
    let group = Conversation { channel: ChannelKind::Feishu, chat: "oc_1".into(), thread: None };
    let renamed = Incoming::Renamed { event: "e1".into(), group, by: "ou_me".into(), name: "B".into() };
    assert_eq!(update(json!({ "name": "B" })), Some(renamed));
    for after in
        [json!({ "name": "A", "avatar": "new" }), json!({ "avatar": "new" }), json!({ "name": "" }), Value::Null]
    {
        assert_eq!(update(after), None);
    }
}

fn node() -> impl Strategy<Value = Value> {
    let tag = prop::sample::select(&["text", "a", "at", "md", "img", "code_block", "hr", "emotion", "new"]);
    let text = || prop::option::of("(@_|@_all|@_user_1|<at user_id=\"|ou_bot|\">|</at>|`|汉| |\n){0,8}");
    (tag, text(), text()).prop_map(|(tag, text, other)| {
        json!({ "tag": tag, "text": text, "href": other, "user_id": other, "language": other, "style": ["codeInline"] })
    })
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn no_rich_text_panics(lines in prop::collection::vec(prop::collection::vec(node(), 0..4), 0..4), cut: prop::sample::Index) {
        let content = json!({ "content": lines }).to_string();
        for content in [&content, &content[..content.floor_char_boundary(cut.index(content.len()))]] {
            received(json!({ "message_type": "post", "content": content, "mentions": mentions(content) }), BOT);
        }
    }
}
