use std::time::Duration;

use agentbot_model::text::Language;
use agentbot_model::{PermissionMode, Protocol, Settings};
use secrecy::ExposeSecret;

use super::{CREDENTIALS, SECRET, User};
use crate::LogLevel;

const EXAMPLE: &str = include_str!("../../../../config.example.yaml");

#[test]
fn nothing_written_gives_the_defaults() {
    let sections = "feishu:\nagents:\ndefaults: {}\nlogging:\n  level:\nlanguage: ~\n";
    for content in [None, Some(""), Some("\u{feff}"), Some("# only this\n"), Some("---\n"), Some(sections)] {
        let user = User::new();
        content.map(|content| user.config(content));
        let config = user.load();
        assert!(config.feishu.is_none());
        assert_eq!((&*config.default_agent, config.agents.len(), config.default_cwd), ("demo", 1, None));
        assert_eq!(config.idle_timeout, Duration::from_secs(1800));
        assert_eq!(user.shorten(config.database.display()), "data/agentbot.db");
        assert_eq!(user.shorten(config.log_path.display()), "logs/agent-bot.log");
        assert_eq!((config.log_level, config.language, config.warnings), (LogLevel::Info, Language::English, vec![]));
    }
}

#[test]
fn the_example_loads_as_it_is_and_with_its_optional_lines() {
    let user = User::new();
    user.write("projects/app/README", "");
    let everything = EXAMPLE.replace("#: ", "");
    for content in [EXAMPLE, &everything] {
        assert_eq!(user.config(content).dotenv("").warnings(), [""; 0]);
        assert!(user.load().feishu.is_none());
        assert_eq!(user.dotenv(CREDENTIALS).app_secret(), SECRET);
    }
    assert_eq!(user.load().default_agent, "codex");
}

#[test]
fn every_key_is_read() {
    let user = User::new().var("OPEN", "false").var("PORT", "8080");
    user.write("项目 一/x", "").dotenv(CREDENTIALS).config(
        "feishu:
  userOpenId: ou_me
  domain: HTTP://127.0.0.1:9/
  respondToOwnerOnly: ${OPEN}
  respondToAllGroupMessages: No
  direct: ${UNSET:-${ALSO_UNSET:-true}}
  thinkingCardLayout: timeline
  groupNameFormat: {project: '[{agent}] {taskname}', projectless: x, dateFormat: MM-dd}
  transport: ${UNSET}
  useConsoleWhenMissingCredentials: true
telegram: {botToken: '${UNSET}', ownerId: 12, apiUrl: 'http://127.0.0.1:9'}
slack: {botToken: , appToken: , ownerId: U1, apiUrl: }
agents:
  mine: &mine
    command: x
    defaults: {modelProvider: p, model: 5.10, reasoningEffort: high, permissionMode: auto}
  twin: {<<: *mine, kind: codex, title: 双胞胎}
defaults: {agent: twin, cwd: ~/项目 一, idleTimeout: 1h 30m}
fileViewer: {enabled: true, host: 0.0.0.0, port: '${PORT}', publicBaseUrl: }
storage: {sqlitePath: ./old/agent-bot.sqlite}
logging: {level: DEBUG, path: ~/bot.log}
language: zh_CN
console: {enabled: true}
terminal: anything
updates: {enabled: false}
",
    );
    let config = user.load();
    assert_eq!(config.warnings, [""; 0]);
    let feishu = config.feishu.as_ref().unwrap();
    assert_eq!(
        (&*feishu.app_id, feishu.owner.as_deref(), &*feishu.base_url),
        ("cli_a", Some("ou_me"), "http://127.0.0.1:9")
    );
    assert_eq!((feishu.owner_only, feishu.all_group_messages, feishu.direct), (false, false, true));
    let agents: Vec<_> = config.agents.iter().map(|agent| (&*agent.name, &*agent.title, agent.protocol)).collect();
    let demo = ("demo", "Demo (no model)", Protocol::Acp);
    assert_eq!(agents, [("mine", "mine", Protocol::Acp), ("twin", "双胞胎", Protocol::AppServer), demo]);
    let settings = Settings {
        model_provider: Some("p".into()),
        model: Some("5.10".into()),
        reasoning_effort: Some("high".into()),
        permission_mode: PermissionMode::Auto,
    };
    assert_eq!(config.agent(&config.default_agent).unwrap().defaults, settings);
    assert_eq!(config.agent("twim").err().unwrap().message, "There is no agent `twim`. The nearest is `twin`.");
    let paths = [config.default_cwd.unwrap(), config.database, config.log_path];
    assert_eq!(paths.map(|path| user.shorten(path.display())), ["~/项目 一", "old/agentbot.db", "~/bot.log"]);
    assert_eq!((config.idle_timeout.as_secs(), config.log_level), (5400, LogLevel::Debug));
    assert_eq!(config.language, Language::Chinese);
}

#[test]
fn a_bad_value_names_its_line_and_what_is_valid() {
    let cases = [
        ("- a", "1: Expected settings, as `key: value` lines."),
        ("\nfeishu: yes", "2: `feishu` must hold indented `key: value` lines."),
        ("feishu:\n  direct: ture", "2: `feishu.direct` must be one of: true, false. The nearest is `true`."),
        ("language: en\n\n'language': en", "3: `language` is already set on line 1."),
        ("# 中文\r\nlanguage: zh-CM", "2: `language` must be one of: en, zh-CN. The nearest is `zh-CN`."),
        ("feishu:\n  monthlyCallBudget: 0", "2: `feishu.monthlyCallBudget` must be a whole number above 0."),
        ("fileViewer: {\n  port: 70000 }", "2: `fileViewer.port` must be a port number from 0 to 65535."),
        ("agents:\n  qwen:\n    args: --acp", "3: `agents.qwen.args` must be a list, such as [one, two]."),
        ("defaults:\n  agent: dem", "2: `defaults.agent` must be one of: demo. The nearest is `demo`."),
        (
            "feishu:\n\u{3000}domain: lark",
            "2: This line has a full-width or no-break space, which YAML takes for part of the key. Use plain spaces.",
        ),
        ("agents:\n  codx:", "2: The agent `codx` needs a `command`. The nearest agent that needs none is `codex`."),
        (
            "defaults:\n  cwd: ${WORK}/x",
            "2: `defaults.cwd` uses the variable WORK, which is set neither in the environment nor in .env.",
        ),
        (
            "feishu:\n  domain: larkk",
            "2: `feishu.domain` must be feishu, lark or an address that starts with http:// or https://. The nearest is `lark`.",
        ),
        (
            "feishu:\n  appId: a\n  appSecrte: b",
            "2: The Feishu app has an id but no secret. Set FEISHU_APP_SECRET in .env, or `feishu.appSecret` in the configuration. \
             config.yaml:3: Unknown key `feishu.appSecrte` is ignored. The nearest valid key is `feishu.appSecret`.",
        ),
        (
            "feishu:\n  appSecret: b",
            "2: The Feishu app has a secret but no id. Set FEISHU_APP_ID in .env, or `feishu.appId` in the configuration.",
        ),
    ];
    for (content, fault) in cases {
        assert_eq!(User::new().config(content).fault(), format!("config.yaml:{fault}"));
    }
}

#[test]
fn what_has_no_effect_is_a_warning() {
    let user = User::new();
    user.dotenv("SLACK_APP_TOKEN=xapp-1").config(
        "telegram:\n  botToken: '1:a'\nagents:\n  codex:\n    defaults:\n      modle: x\ndefaults:\n  cwd: gone\nloging:\n",
    );
    let warnings = [
        "config.yaml:2: Telegram credentials are set, but this version has no Telegram channel.",
        "Slack credentials are set, but this version has no Slack channel.",
        "config.yaml:6: Unknown key `agents.codex.defaults.modle` is ignored. The nearest valid key is `agents.codex.defaults.model`.",
        "config.yaml:8: The folder that `defaults.cwd` names does not exist.",
        "config.yaml:9: Unknown key `loging` is ignored. The nearest valid key is `logging`.",
    ];
    assert_eq!(user.warnings(), warnings);
}

#[test]
fn no_slip_shows_a_secret() {
    let slips = [
        "appSecret:@",
        "appSecret：@",
        "{appId: a, appSecret:@}",
        "appSecret: !@",
        "appSecret: *@",
        "appSecret: %@",
        "appSecret: !!int @",
        "appSecret: [@]",
        "appSecret: \"@",
        "appSecret: “@”",
        "appSecret: @: x",
        "domain: lark\n    appSecret:@",
        "direct: @",
    ];
    for slip in slips {
        let fault = User::new().config(format!("feishu:\n  {}\n", slip.replace('@', SECRET))).fault();
        assert!(fault.starts_with("config.yaml:") && !fault.contains(SECRET), "{slip} gives {fault}");
    }
}

#[test]
fn a_secret_keeps_its_spelling() {
    let cases = [
        ("0012345678901234567890123456789", "0012345678901234567890123456789"),
        ("12345678901234567890123456789", "12345678901234567890123456789"),
        ("1e10", "1e10"),
        ("a$b$$c#d\\e${", "a$b$$c#d\\e${"),
        ("${BOTH}-${FILE}-${EMPTY:-d}${EMPTY}", "env-${BOTH}: #x-d"),
    ];
    for (written, secret) in cases {
        let user = User::new().var("BOTH", "env").var("EMPTY", "");
        user.dotenv("BOTH=file\nFILE='${BOTH}: #x'").config(format!("feishu:\n  appId: a\n  appSecret: {written}"));
        assert_eq!(user.app_secret(), secret);
    }
}

#[test]
fn durations_are_read_as_people_type_them() {
    let idle = |typed| User::new().config(format!("defaults:\n  idleTimeout: {typed}")).profile().load().ok();
    let typed = ["90s", "30 minutes", "1.5h", "2H", "1d", "1小时30分钟", "250ms", "30", "0s", "-5m", "1 month"];
    let seconds = [90., 1800., 5400., 7200., 86_400., 5400., 0.25].map(Some);
    let read = typed.map(|typed| idle(typed).map(|config| config.idle_timeout.as_secs_f64()));
    assert_eq!(read[..], [&seconds[..], &[None; 4]].concat());
}

#[test]
fn a_dot_is_no_default_folder() {
    assert_eq!(User::new().config("defaults: {cwd: ./}").load().default_cwd, None);
}

#[test]
fn the_language_is_known_even_when_other_keys_are_bad() {
    let user = User::new().var("LC_ALL", "zh_CN.UTF-8");
    assert_eq!(user.profile().language(), Language::Chinese);
    assert_eq!(user.config("feishu: 1\nlanguage: en").profile().language(), Language::English);
}

#[test]
fn the_proxy_follows_the_scheme_and_prefers_the_environment() {
    let user = User::new().var("https_proxy", "http://env").var("NO_PROXY", "");
    user.dotenv(format!("{CREDENTIALS}HTTPS_PROXY=http://file\nALL_PROXY=http://all\nno_proxy=.corp"));
    let proxy = |content| {
        let feishu = user.config(content).load().feishu.unwrap();
        assert_eq!(feishu.no_proxy.as_deref(), Some(".corp"));
        feishu.proxy.map(|proxy| proxy.expose_secret().to_owned())
    };
    assert_eq!(proxy("").as_deref(), Some("http://env"));
    assert_eq!(proxy("feishu: {domain: 'http://127.0.0.1:9'}").as_deref(), Some("http://all"));
    assert_eq!(proxy("feishu: {direct: true}"), None);
}

#[test]
fn secrets_are_masked_and_plain_values_are_not() {
    let user = User::new();
    let key_file = user.home.join(".ssh/id").display().to_string();
    let user = user.var("GITHUB_TOKEN", "from-the-environment").var("SSH_KEY", &key_file);
    user.config("agents:\n  codex:\n    env: {OPENAI_API_KEY: sk-of-the-agent}").dotenv(format!(
        "{CREDENTIALS}PGPASSWORD=1234567890\nAWS_SECRET_ACCESS_KEY=/Kq3x/9fLm2Zt\nhttps_proxy=me:p@ss/word@proxy:1\n\
         DATABASE_URL=postgres://me:db-password@db/x\nTOKEN_FILE=token.json\nUSE_KEY=disabled\nKEYBOARD=us-international"
    ));
    let mut hidden =
        format!("{SECRET} from-the-environment sk-of-the-agent 1234567890 /Kq3x/9fLm2Zt p@ss/word db-password");
    let plain = format!("{key_file} token.json disabled us-international");
    hidden.push_str(&plain);
    user.load().secrets.mask(&mut hidden);
    assert_eq!(hidden, ["••••••"; 7].join(" ") + &plain);
}
