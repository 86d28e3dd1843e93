//! The whole channel, against the strict fake.

use agentbot_model::control::LinkState;
use agentbot_model::{Block, Button, Command, Filled, Question};
use agentbot_profile::Profile;
use agentbot_testkit::feishu::{self as fake, APP_SECRET, Chat, Fault, File, Kind, OWNER};
use tokio::runtime::{Builder, Handle};
use tokio::sync::oneshot;

use super::*;
use crate::testing::{button, form, markdown, question, seeded, submit, words};
use crate::{Incoming, Receipt, Refusal};

const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x40\0\0\0\x40";

/// A channel that is listening, on a thread of its own since the fake's methods block.
struct Rig {
    channel: Arc<Feishu>,
    events: std::sync::mpsc::Receiver<Incoming>,
    runtime: Handle,
    _stop: oneshot::Sender<()>,
}

struct Collector(std::sync::mpsc::Sender<Incoming>);

#[async_trait]
impl Inbox for Collector {
    async fn receive(&self, event: Incoming) -> Receipt {
        self.0.send(event).map_or(Receipt::NotStored, |()| Receipt::Taken)
    }

    fn link_changed(&self, _: LinkState, _: Option<String>) {}

    fn heard(&self) {}
}

impl Rig {
    fn new(fake: &fake::Feishu) -> Self {
        Self::with(fake, "true", &[])
    }

    fn with(fake: &fake::Feishu, direct: &str, variables: &[(&str, &str)]) -> Self {
        let home = tempfile::tempdir().unwrap();
        let config = format!("feishu: {{domain: '{}', direct: {direct}}}", fake.url());
        std::fs::write(home.path().join("config.yaml"), config).unwrap();
        let (app, folder) = (fake.app_id(), home.path().to_str().unwrap());
        let usual = [("HOME", folder), ("USERPROFILE", folder)];
        std::fs::write(home.path().join(".env"), format!("FEISHU_APP_ID={app}\nFEISHU_APP_SECRET={APP_SECRET}"))
            .unwrap();
        let env = usual.iter().chain(variables).map(|&(name, value)| (name.to_owned(), value.to_owned())).collect();
        let config = Profile::locate(Some(home.path()), None, env).unwrap().load().unwrap();
        let channel = Arc::new(Feishu::new(&config.feishu.unwrap()).unwrap());

        let ((stop, stopped), (sender, events)) = (oneshot::channel(), std::sync::mpsc::channel());
        let (runtime, listening) = (Builder::new_current_thread().enable_all().build().unwrap(), channel.clone());
        let handle = runtime.handle().clone();
        runtime.spawn(async move { listening.listen(Arc::new(Collector(sender))).await });
        std::thread::spawn(move || runtime.block_on(stopped));
        Self { channel, events, runtime: handle, _stop: stop }
    }

    fn run<T>(&self, call: impl AsyncFnOnce(&Feishu) -> T) -> T {
        self.runtime.block_on(call(&self.channel))
    }

    fn send(&self, chat: &Chat, key: &str, view: &View) -> Result<MessageId, SendError> {
        self.run(async |feishu| feishu.send(&address(chat), key, view, Form::Card).await)
    }

    fn next(&self) -> Incoming {
        self.events.recv_timeout(Duration::from_secs(60)).unwrap()
    }
}

fn address(chat: &Chat) -> Address {
    let conversation =
        Conversation { channel: ChannelKind::Feishu, chat: chat.id.clone(), thread: chat.thread.clone() };
    Address { conversation, reply_to: None, topic_root: None }
}

fn filled(chosen: &[usize], text: Option<&str>) -> Filled {
    Filled { chosen: chosen.to_vec(), text: text.map(String::from) }
}

#[test]
fn a_form_comes_back_as_it_was_filled_in() {
    let fake = fake::Feishu::start();
    let (rig, chat) = (Rig::new(&fake), fake.private_chat());
    rig.send(&chat, "key", &View::default().with(form())).unwrap();
    let card = chat.wait_text("Which *database*? <at id=all></at>\n1. SQLite: One file, no server\n2. Postgres");
    let form = card.form().choose("database", "Postgres").choose("checks", "Audit").choose("checks", "Lint");
    assert!(!form.is_complete() && form.hides("token") && !form.hides("else"));
    form.write("checks", "格式").write("token", " s3cret").submit("Submit");

    let Incoming::Click(click) = rig.next() else { panic!("not a click") };
    let expected = [filled(&[1], None), filled(&[0, 2], Some("格式")), filled(&[], Some(" s3cret")), filled(&[], None)];
    assert_eq!((click.invocation, click.filled), (submit().invocation, expected.to_vec()));
    fake.assert_clean();
}

#[test]
fn forms_in_panels_and_side_by_side_are_accepted() {
    let fake = fake::Feishu::start();
    let other = Block::Form { questions: vec![Question { other: true, ..question("", &["", ""]) }], submit: submit() };
    let view = View::default().with(Block::Panel { id: 1, title: "More".into(), blocks: vec![form()] }).with(other);
    Rig::new(&fake).send(&fake.private_chat(), "key", &view).unwrap();
    fake.assert_clean();
}

#[test]
fn long_lists_of_buttons_fit_one_card() {
    let fake = fake::Feishu::start();
    let (rig, chat) = (Rig::new(&fake), fake.private_chat());
    let path = |number| format!("/home/someone/projects/客户项目/service-{number}/packages");
    let open = |label: String, number| Button::plain(label, Command::Dir { path: Some(path(number)), page: 1 }.on(12));
    let entries = (0..30).map(|number| open(format!("📁 a folder with a long name {number}"), number)).collect();
    let paging = || Block::Buttons((0..5).map(|number| open(format!("Page {number}"), number)).collect());
    let dir = View::titled(path(0)).with(Block::Buttons(entries)).with(paging());
    let project = |id: u32| {
        let target = Some(format!("0199a213-81c0-7800-8aa1-bbab2a035a{id:02}"));
        let switch = Button::plain("Switch".into(), Command::Switch { target, agent: Some("codex".into()) });
        let fields =
            Block::Fields(vec![("Agent".into(), "codex".into()), ("Last".into(), "修复构建失败的问题".repeat(4))]);
        let blocks = vec![fields, Block::Buttons(vec![switch, button("Fork"), button("Status")])];
        let row = Block::Buttons(vec![open("New".into(), id), open("New group".into(), id)]);
        [Block::Text(path(id)), row, Block::Panel { id, title: "Mend the build on the release branch".into(), blocks }]
    };
    let sessions = View::titled("Tasks").extend((0..10).flat_map(project)).with(paging());

    for (key, view, buttons) in [("dir", dir, 35), ("sessions", sessions, 55)] {
        assert!(rig.channel.fits(&view, Form::Card), "{key}");
        rig.send(&chat, key, &view).unwrap();
        assert_eq!(chat.sent().pop().unwrap().buttons().len(), buttons);
    }
    chat.wait_button("Fork").click("Fork");
    assert!(
        matches!(rig.next(), Incoming::Click(click) if click.invocation == Command::Status.on(12) && click.filled.is_empty())
    );
    fake.assert_clean();
}

#[test]
fn a_file_arrives_once_in_its_topic_under_its_own_name() {
    let fake = fake::Feishu::start();
    let (rig, root) = (Rig::new(&fake), fake.new_group().say("hi"));
    let topic = root.topic();
    let to = Address { topic_root: Some(MessageId(root.id)), ..address(&topic) };
    let file = File { name: "季度 报告（终）\"1\".pdf".into(), bytes: b"\r\n--\0\xff".to_vec() };
    let send = |bytes: &[u8]| {
        let sent = rig.run(async |feishu| feishu.send_file(&to, "key", &file.name, bytes.to_vec()).await);
        sent.map(drop).map_err(|error| error.refusal)
    };
    fake.inject(Fault::lose_reply(Kind::UploadFile));
    assert_eq!(send(&file.bytes), Err(Refusal::Later { wait: None }));
    fake.inject(Fault::lose_reply(Kind::Send));
    assert_eq!(send(&file.bytes), Err(Refusal::Unknown));
    fake.invalidate_tokens();
    assert_eq!(send(&file.bytes), Ok(()));
    assert_eq!(topic.files(), std::slice::from_ref(&file));
    fake.assert_clean();
    assert_eq!(send(b""), Err(Refusal::Permanent));
}

#[test]
fn a_group_is_made_once_renamed_and_dissolved() {
    let fake = fake::Feishu::start();
    let rig = Rig::new(&fake);
    let create = || rig.run(async |feishu| feishu.create_group("key", "[codex] 修复", PNG, OWNER).await);
    fake.inject(Fault::lose_reply(Kind::CreateChat));
    assert_eq!(create().unwrap_err().refusal, Refusal::Unknown);
    let (made, group) = (create().unwrap(), fake.wait_group("修复"));
    assert_eq!((fake.groups().len(), &made), (1, &address(&group).conversation));
    assert_eq!((group.avatar(), group.members()), (Some(PNG.to_vec()), vec![OWNER.to_owned()]));

    group.rename("[codex] 修复");
    group.rename("Done");
    assert!(
        matches!(rig.next(), Incoming::Renamed { group, by, name, .. } if group == made && by == OWNER && name == "Done")
    );
    group.say("hi");
    assert!(matches!(rig.next(), Incoming::Message(message) if message.conversation == made));

    let dissolve = |group: &Conversation| rig.run(async |feishu| feishu.dissolve_group(group).await);
    assert_eq!((dissolve(&made), dissolve(&made), group.is_dissolved()), (Ok(()), Ok(()), true));
    assert_eq!(rig.send(&group, "late", &View::text("hi")).unwrap_err().refusal, Refusal::Permanent);
    assert_eq!(dissolve(&address(&fake.new_group()).conversation).unwrap_err().refusal, Refusal::Permanent);
    fake.assert_clean();
}

#[test]
fn a_group_does_without_its_avatar() {
    let fake = fake::Feishu::start();
    fake.inject(Fault::status(Kind::UploadImage, 503));
    Rig::new(&fake).run(async |feishu| feishu.create_group("key", "Plain", PNG, OWNER).await).unwrap();
    assert_eq!(fake.wait_group("Plain").avatar(), None);
}

#[test]
fn a_sent_card_is_found_by_its_key_whatever_it_holds() {
    let fake = fake::Feishu::start();
    let (rig, chat) = (Rig::new(&fake), fake.private_chat());
    let find = |key| rig.run(async |feishu| feishu.find(&address(&chat), key, Timestamp::UNIX_EPOCH).await);
    for (key, block) in
        [("text", Block::Text("hi".into())), ("form", form()), ("row", Block::Buttons(vec![button("Go")]))]
    {
        let sent = rig.send(&chat, key, &View::default().with(block)).unwrap();
        assert_eq!(find(key), Ok(Some(sent)));
    }
    assert_eq!(find("unsent"), Ok(None));
}

#[test]
fn calls_uploads_and_events_go_through_the_proxy() {
    let fake = fake::Feishu::start();
    fake.set(|rules| rules.proxy_only = true);
    let (proxy, chat) = (fake.proxy(Some("pa55word")), fake.private_chat());
    let rig = Rig::with(&fake, "false", &[("HTTP_PROXY", &proxy.url())]);
    rig.run(async |feishu| feishu.send_file(&address(&chat), "key", "a.txt", b"a".to_vec()).await).unwrap();
    chat.say("hi");
    assert!(matches!(rig.next(), Incoming::Message(message) if message.text == "hi"));
}

#[test]
fn a_failing_proxy_is_named_without_its_password_and_can_be_bypassed() {
    let fake = fake::Feishu::start();
    let (proxy, chat) = (fake.proxy(Some("right")), fake.private_chat());
    let wrong = proxy.url().replace("right", "pa55word");
    let send = |direct, bypassed| {
        let rig = Rig::with(&fake, direct, &[("HTTP_PROXY", &wrong), ("NO_PROXY", bypassed)]);
        rig.send(&chat, "key", &View::text("hi")).map(drop).map_err(|error| error.cause)
    };
    let named = wrong.split_once('@').unwrap().1;
    let cause = format!("Feishu answered with HTTP 407: Proxy Authentication Required (through the proxy {named})");
    assert_eq!(send("false", "example.com"), Err(cause));
    assert_eq!(
        (send("false", "example.com, 127.0.0.1"), send("false", "*"), send("true", "")),
        (Ok(()), Ok(()), Ok(()))
    );
}

#[test]
fn any_markdown_splits_into_cards_that_are_accepted_and_show_every_word() {
    let fake = fake::Feishu::start();
    fake.set(|rules| (rules.rate_limits, rules.card_tables) = (false, 3));
    let rig = Rig::new(&fake);
    // Real limits would need texts too long for a quick test.
    let small = |view: &View| outgoing::fits(view, Form::Card) && plain(view).len() <= 300;
    let check = |text: String| {
        let chat = fake.new_group();
        for (number, part) in
            crate::split(&View::default().with(Block::Markdown(text.clone())), &small).iter().enumerate()
        {
            rig.send(&chat, &format!("{} {number}", address(&chat).conversation.chat), part).unwrap();
        }
        let targets = chat.sent().into_iter().flat_map(|part| part.versions()).flat_map(|version| version.links);
        let shown: String = chat.texts().into_iter().chain(targets).collect();
        assert_eq!(words(&text).chars().filter(|&word| !shown.contains(word)).collect::<String>(), "");
        fake.assert_clean();
        Ok(())
    };
    proptest::test_runner::TestRunner::new(seeded(96)).run(&markdown(200), check).unwrap();
}
