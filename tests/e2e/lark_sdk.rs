//! The official Lark SDK works against the fake, so the fake and the product do not merely agree with each other.

use std::path::Path;

use agentbot_testkit::feishu::{APP_SECRET, OWNER};
use agentbot_testkit::{Feishu, Launch, Peer, node, wait_until};
use serde_json::json;

/// Replies to each message with a card, and replaces the card when its button is clicked.
const CLIENT: &str = r#"
const [sdk, domain, appId, appSecret] = process.argv.slice(1);
const lark = require(sdk);
const options = { domain, appId, appSecret, loggerLevel: lark.LoggerLevel.error };
const client = new lark.Client(options);
const report = (value) => console.log(JSON.stringify(value));
const card = (content, ...more) =>
  ({ schema: '2.0', config: { update_multi: true }, body: { elements: [{ tag: 'markdown', content }, ...more] } });
const button =
  { tag: 'button', text: { tag: 'plain_text', content: 'Go' }, behaviors: [{ type: 'callback', value: { step: 1 } }] };

const eventDispatcher = new lark.EventDispatcher(options).register({
  'im.message.receive_v1': async ({ message }) => {
    const content = JSON.stringify(card(JSON.parse(message.content).text, button));
    const path = { message_id: message.message_id };
    const reply = await client.im.message.reply({ path, data: { msg_type: 'interactive', content } });
    report({ sent: reply.data.message_id });
  },
  'card.action.trigger': async ({ operator, action, context }) => {
    report({ clicked: context.open_message_id, by: operator.open_id, value: action.value });
    return { toast: { type: 'success', content: '收到' }, card: { type: 'raw', data: card('Gone') } };
  },
});
new lark.WSClient(options).start({ eventDispatcher });
process.stdin.on('end', () => process.exit()).resume();
"#;

#[test]
#[ignore = "needs the tools that tests/run installs"]
fn the_official_sdk_hears_replies_and_answers_a_click() {
    let (feishu, home) = (Feishu::start(), tempfile::tempdir().unwrap());
    let sdk = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/tools/node_modules/@larksuiteoapi/node-sdk");
    let args = ["-e", CLIENT, sdk.to_str().unwrap(), &feishu.url(), &feishu.app_id(), APP_SECRET];
    let launch = Launch { program: node(), args: args.map(String::from).into(), env: Vec::new() };
    let mut client = Peer::spawn(launch.command(home.path()));
    let chat = feishu.private_chat();
    // Long enough that the parts end inside characters.
    let text = "分段的消息".repeat(200);

    let message = chat.draft(&text).in_parts(7).send();
    let card = chat.wait_button("Go");
    assert_eq!(client.until(|line| line.is_object()), json!({"sent": card.id}));
    assert_eq!((card.text(), card.place().reply_to), (text, Some(message.id)));

    assert_eq!(card.click("Go").toast.as_deref(), Some("收到"));
    assert_eq!(client.until(|line| line.is_object()), json!({"clicked": card.id, "by": OWNER, "value": {"step": 1}}));
    assert_eq!(chat.texts(), ["Gone"]);

    feishu.wait_acknowledged();
    wait_until("a ping", || feishu.pings() > 0);
    feishu.assert_clean();
}
