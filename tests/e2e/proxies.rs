//! Proxies, and a server whose environment is not the user's shell.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;

use agentbot_testkit::{Feishu, Launch, Setup};

use crate::scene::{Scene, converse};
use crate::setup;

const PASSWORD: &str = "hunter2-for-the-proxy";

/// A port on which nothing listens, and which nothing else can take: our own end of a connection.
struct ClosedPort {
    stream: TcpStream,
    _listener: TcpListener,
}

impl ClosedPort {
    fn new() -> ClosedPort {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        ClosedPort { stream: TcpStream::connect(listener.local_addr().unwrap()).unwrap(), _listener: listener }
    }

    fn address(&self) -> String {
        self.stream.local_addr().unwrap().to_string()
    }

    fn as_proxy(&self, setup: Setup) -> Setup {
        setup.env("HTTP_PROXY", &format!("http://user:{PASSWORD}@{}", self.address()))
    }
}

#[test]
fn the_token_the_api_and_the_long_connection_all_use_the_proxy() {
    let ways: [fn(Setup, &str) -> Setup; 2] =
        [|setup, url| setup.env("HTTP_PROXY", url), |setup, url| setup.dotenv(&format!("all_proxy={url}"))];
    for way in ways {
        let mut proxy = None;
        let scene = Scene::plain_with(|setup, feishu| {
            feishu.set(|rules| rules.proxy_only = true);
            way(setup, &proxy.insert(feishu.proxy(Some(PASSWORD))).url())
        });
        converse(&scene.chat, "hello");
        scene.feishu.drop_sockets();
        converse(&scene.chat, "again");

        let passed = proxy.unwrap().passed().join("\n");
        for call in ["tenant_access_token", "/callback/ws/endpoint", "/ws/v2", "/reply", "/reactions"] {
            assert!(passed.contains(call), "{call} is not in:\n{passed}");
        }
        assert!(!scene.bot.logs().contains(PASSWORD));
    }
}

#[test]
fn a_dead_proxy_is_named_without_its_password_and_is_not_gone_round() {
    let (feishu, port) = (Feishu::start(), ClosedPort::new());
    let bot = port.as_proxy(setup().feishu(&feishu)).build();

    let start = bot.run(&["server", "start"]);
    assert_ne!(start.code, 0);
    assert_eq!(bot.status()["ready"], false);
    for told in [start.stderr, bot.status().to_string(), bot.logs()] {
        assert!(told.contains(&format!("through the proxy {}", port.address())), "{told}");
        assert!(!told.contains(PASSWORD), "{told}");
    }
    assert_eq!(feishu.calls().len(), 0);
}

#[test]
fn no_proxy_and_the_direct_setting_each_get_past_a_dead_proxy() {
    let port = ClosedPort::new();
    let ways: [fn(Setup) -> Setup; 2] =
        [|setup| setup.env("NO_PROXY", "localhost,127.0.0.1"), |setup| setup.yaml("feishu: {direct: true}")];
    for way in ways {
        converse(&Scene::plain_with(|setup, _| way(port.as_proxy(setup))).chat, "hello");
    }
}

#[test]
fn a_missing_agent_and_a_missing_interpreter_are_named_in_the_chat() {
    let (feishu, setup) = (Feishu::start(), setup());
    let script = setup.home().join("managed-agent");
    let launch = Launch { program: script.clone(), args: Vec::new(), env: Vec::new() };
    fs::write(&script, "#!/usr/bin/env node-of-a-version-manager\n").unwrap();
    fs::set_permissions(&script, fs::Permissions::from_mode(0o755)).unwrap();
    let _bot = setup.feishu(&feishu).agent("managed", launch).start();

    let chat = feishu.private_chat();
    chat.say("hello").wait_reactions(&["ERROR"]);
    assert!(chat.wait_button("Retry").text().contains("node-of-a-version-manager"));

    fs::remove_file(&script).unwrap();
    let group = feishu.new_group();
    group.say("hello");
    group.wait_text("managed-agent");
}
