use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use prost::Message as _;
use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::{self, WebSocket};

use super::frame::{CONTROL, Frame, Header};
use super::*;
use crate::{Gate, wait_for};

/// A client in the fewest words. A call that gets no reply gives null.
struct Client {
    address: String,
    app_id: String,
    token: String,
}

fn exchange(address: &str, request: &str) -> String {
    let mut stream = TcpStream::connect(address).unwrap();
    let mut response = String::new();
    let _ = stream.write_all(request.as_bytes()).and_then(|()| stream.read_to_string(&mut response));
    response
}

impl Client {
    fn new(feishu: &Feishu) -> Client {
        let mut client =
            Client { address: feishu.server.address.to_string(), app_id: feishu.app_id(), token: String::new() };
        let login = json!({"app_id": client.app_id, "app_secret": APP_SECRET});
        let reply = client.call("POST /open-apis/auth/v3/tenant_access_token/internal", login);
        client.token = reply["tenant_access_token"].as_str().unwrap().into();
        client
    }

    fn call(&self, line: &str, body: Value) -> Value {
        let (token, body) = (&self.token, body.to_string());
        let headers = format!("Authorization: Bearer {token}\r\nContent-Type: application/json\r\nConnection: close");
        let response = exchange(
            &self.address,
            &format!("{line} HTTP/1.1\r\n{headers}\r\nContent-Length: {}\r\n\r\n{body}", body.len()),
        );
        response.split_once("\r\n\r\n").and_then(|(_, body)| serde_json::from_str(body).ok()).unwrap_or_default()
    }

    fn messages(&self, method: &str, rest: &str, body: Value) -> Value {
        self.call(&format!("{method} /open-apis/im/v1/messages{rest}"), body)
    }

    fn reply(&self, to: &Message, elements: Value, uuid: &str) -> Value {
        let body = json!({"msg_type": "interactive", "content": card(elements), "uuid": uuid});
        self.messages("POST", &format!("/{}/reply", to.id), body)
    }

    fn list(&self, query: &str) -> Value {
        self.messages("GET", &format!("?{query}"), Value::Null)
    }

    fn connect(&self) -> WebSocket<TcpStream> {
        let reply = self.call("POST /callback/ws/endpoint", json!({"AppID": self.app_id, "AppSecret": APP_SECRET}));
        let stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(crate::wait::DEADLINE)).unwrap();
        tungstenite::client(reply["data"]["URL"].as_str().unwrap(), stream).unwrap().0
    }
}

fn card(elements: Value) -> String {
    json!({"schema": "2.0", "config": {"update_multi": true}, "body": {"elements": elements}}).to_string()
}

fn markdown(content: &str) -> Value {
    json!({"tag": "markdown", "content": content})
}

fn next(socket: &mut WebSocket<TcpStream>) -> Frame {
    Frame::parse(&socket.read().unwrap().into_data()).unwrap()
}

fn write(socket: &mut WebSocket<TcpStream>, frame: &Frame) {
    socket.send(tungstenite::Message::binary(frame.encode_to_vec())).unwrap();
}

fn acknowledgement(mut frame: Frame, payload: Value) -> Frame {
    frame.headers.push(Header { key: Some("biz_rt".into()), value: Some("1".into()) });
    Frame { payload: Some(payload.to_string().into()), ..frame }
}

#[test]
fn a_card_reads_as_a_person_sees_it() {
    let feishu = Feishu::start();
    let question = feishu.private_chat().say("hi");
    let button = json!({"tag": "button", "text": {"tag": "plain_text", "content": "Stop"},
        "behaviors": [{"type": "callback", "value": {"do": "stop"}}]});
    let elements = json!([
        markdown("**Bold** &#60;at id=all> a&#95;b `<at id=all>`\n\n|a|b|\n|-|-|\n|1|2|\n\n```\n&amp;\n```"),
        {"tag": "column_set", "columns": [{"tag": "column", "elements": [button]}]},
        markdown("<div>\n<at id=all></at>Vec<T>"),
    ]);
    Client::new(&feishu).reply(&question, elements, "");
    let card = feishu.private_chat().wait_button("Stop");
    assert_eq!(card.text(), "Bold <at id=all> a_b <at id=all>\na | b\n1 | 2\n&amp;\n<div>\nVec<T>");
    assert_eq!(card.place().reply_to, Some(question.id));
    assert_eq!((feishu.mentions(), feishu.refusals()), (vec!["all".to_string()], vec![]));
}

#[test]
fn a_bad_card_is_refused() {
    let feishu = Feishu::start();
    let (client, question) = (Client::new(&feishu), feishu.private_chat().say("hi"));
    let tables = markdown(&"|a|\n|-|\n|1|\n\n".repeat(3));
    let nest = |inner, _| json!([{"tag": "column_set", "columns": [{"tag": "column", "elements": inner}]}]);
    let form = |elements| json!({"tag": "form", "name": "form", "elements": elements});
    let submit = json!({"tag": "button", "name": "go", "form_action_type": "submit", "text": {"tag": "plain_text", "content": "Go"}});
    let cases = [
        (json!([form(json!([{"tag": "input", "name": "a"}]))]), "needs a submit button"),
        (json!([form(json!([{"tag": "input"}, submit]))]), "200530"),
        (json!([form(json!([{"tag": "input", "name": "go"}, submit]))]), "200530"),
        (json!([form(json!([{"tag": "input", "name": "a", "max_length": 1001}, submit]))]), "max_length"),
        (nest(json!([form(json!([submit]))]), 0), "at the root"),
        (json!([submit]), "needs a form"),
        (json!([{"tag": "note"}]), "200861"),
        (json!([{"tag": "hr", "colour": "red"}]), "unknown property colour"),
        (json!([{"tag": "div", "text": "bare"}]), "text cannot be"),
        (json!([{"tag": "hr", "element_id": "1st"}]), "is invalid"),
        (json!([{"tag": "hr", "element_id": "a"}, {"tag": "hr", "element_id": "a"}]), "300301"),
        (json!(vec![json!({"tag": "div", "text": {"tag": "plain_text", "content": ""}}); 101]), "element exceeds"),
        (json!([tables, tables]), "table number"),
        ((0..6).fold(json!([]), nest), "nested"),
        (json!([markdown("![plot](out/p.png)")]), "200570"),
        (json!([markdown("<at id=ou_nobody></at>")]), "100290"),
        (json!([markdown(&"汉".repeat(10_300))]), "230025"),
    ];
    for (elements, cause) in cases {
        client.reply(&question, elements, "");
        let refusals = std::mem::take(&mut feishu.world.lock().refusals);
        assert!(refusals.concat().contains(cause), "{cause}: {refusals:?}");
    }
    assert_eq!(feishu.sent(), []);
}

#[test]
fn a_key_makes_one_message_for_an_hour() {
    let feishu = Feishu::start();
    let (client, question) = (Client::new(&feishu), feishu.private_chat().say("hi"));
    feishu.inject(Fault::lose_reply(Kind::Send));
    assert_eq!(client.reply(&question, json!([]), "key"), Value::Null);
    assert_eq!(client.reply(&question, json!([]), "key")["data"]["message_id"], feishu.sent()[0].id);
    feishu.age_keys(Duration::from_secs(3600));
    client.reply(&question, json!([]), "key");
    assert_eq!(feishu.sent().len(), 2);
    assert_eq!(client.reply(&question, json!([]), &"k".repeat(51))["code"], 99992402);
}

#[test]
fn trouble_has_the_documented_codes() {
    let feishu = Feishu::start();
    let (client, chat) = (Client::new(&feishu), feishu.private_chat());
    let question = chat.say("hi");
    wait_for("the rate limit", || (client.reply(&question, json!([]), "")["code"] == 230020).then_some(()));
    question.recall();
    assert_eq!(client.reply(&question, json!([]), "")["code"], 230011);
    feishu.go_down();
    assert_eq!(client.reply(&question, json!([]), ""), Value::Null);
    feishu.recover();
    feishu.invalidate_tokens();
    assert_eq!(client.reply(&question, json!([]), "")["code"], 99991663);
    feishu.assert_clean();
}

#[test]
fn a_held_update_lands_after_a_later_one() {
    let feishu = Feishu::start();
    let (client, gate) = (Client::new(&feishu), Gate::new());
    client.reply(&feishu.private_chat().say("hi"), json!([markdown("first")]), "");
    let sent = feishu.sent().remove(0);
    let patch =
        |text| client.messages("PATCH", &format!("/{}", sent.id), json!({"content": card(json!([markdown(text)]))}));
    feishu.inject(Fault::hold(Kind::Patch, &gate).containing("slow"));
    std::thread::scope(|scope| {
        scope.spawn(|| patch("slow"));
        gate.wait_reached();
        patch("fast");
        gate.open();
    });
    assert_eq!(sent.versions().into_iter().map(|version| version.text).collect::<Vec<_>>(), ["first", "fast", "slow"]);
}

#[test]
fn history_is_paged_and_keeps_topics_apart() {
    let feishu = Feishu::start();
    let (client, group) = (Client::new(&feishu), feishu.new_group());
    let (first, second) = (group.say("first"), group.draft("second").unannounced().send());
    let topic = first.topic();
    let inside = topic.say("inside");
    client.reply(&inside, json!([]), "");
    let ids = |page: &Value| {
        page["data"]["items"].as_array().unwrap().iter().map(|item| item["message_id"].clone()).collect::<Vec<_>>()
    };

    let query = format!("container_id_type=chat&container_id={}&page_size=1", group.id);
    let page = client.list(&query);
    let last = client
        .list(&format!("{query}&page_token={}", page["data"]["page_token"].as_str().unwrap().replace('+', "%2B")));
    assert_eq!([ids(&page), ids(&last)], [[&*first.id], [&*second.id]]);
    assert_eq!(last["data"]["has_more"], false);

    let page = client.list(&format!("container_id_type=thread&container_id={}", topic.thread.as_ref().unwrap()));
    assert_eq!(ids(&page), [&*first.id, &*inside.id, &*topic.sent()[0].id]);
    assert_eq!(page["data"]["items"][2]["parent_id"], first.id);

    feishu.set(|rules| rules.reads_groups = false);
    assert_eq!(client.list(&query)["code"], 230027);
}

#[test]
fn an_event_comes_again_until_it_is_rightly_acknowledged() {
    let feishu = Feishu::start();
    feishu.set(|rules| rules.redelivery = Duration::from_secs(600));
    let client = Client::new(&feishu);
    feishu.private_chat().say("hi");
    let mut socket = client.connect();
    let first = next(&mut socket);
    write(&mut socket, &Frame { log_id_new: None, ..acknowledgement(first.clone(), json!({"code": 200})) });
    write(&mut socket, &Frame { seq_id: None, ..Frame::new(CONTROL, &[("type", "ping")], b"") });
    write(&mut socket, &Frame::new(CONTROL, &[("type", "ping")], b""));
    assert_eq!(next(&mut socket).header("type"), Some("pong"));
    assert_eq!(feishu.refusals().len(), 2);

    feishu.go_silent();
    let mut socket = client.connect();
    let second = next(&mut socket);
    assert_eq!((&second.payload, feishu.sockets()), (&first.payload, 2));
    write(&mut socket, &acknowledgement(second, json!({"code": 200, "data": [123, 125]})));
    feishu.set(|rules| rules.redelivery = Duration::from_millis(50));
    let third = next(&mut socket);
    write(&mut socket, &acknowledgement(third, json!({"code": 200})));
    feishu.wait_acknowledged();
    assert_eq!(feishu.refusals().len(), 3);
}

#[test]
fn the_proxy_needs_its_password_and_serves_only_the_fake() {
    let (feishu, other) = (Feishu::start(), Feishu::start());
    feishu.set(|rules| rules.proxy_only = true);
    let proxy = feishu.proxy(Some("pw"));
    let (through, fake) = (proxy.url().split_once('@').unwrap().1.to_string(), feishu.server.address.to_string());
    let get = |base: &str, login: &str| {
        format!("GET {base}/open-apis/bot/v3/info HTTP/1.1\r\nConnection: close\r\n{login}\r\n")
    };
    let login = "Proxy-Authorization: Basic dXNlcjpwdw==\r\n";

    assert_eq!(exchange(&fake, &get("", "")), "");
    assert!(exchange(&through, &get(&feishu.url(), "")).starts_with("HTTP/1.1 407"));
    assert!(exchange(&through, &get(&other.url(), login)).starts_with("HTTP/1.1 403"));
    assert!(exchange(&through, &get(&feishu.url(), login)).contains("99991661"));
    assert!(exchange(&through, &format!("CONNECT {fake} HTTP/1.1\r\n{login}\r\n{}", get("", ""))).contains("99991661"));
    assert_eq!(proxy.passed(), ["GET /open-apis/bot/v3/info", "CONNECT"]);
}
