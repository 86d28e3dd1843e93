//! The main job: a message in Feishu makes an agent work, and one answer comes back.

use agentbot_testkit::Feishu;

use crate::setup;

#[test]
fn the_demo_agent_answers_across_a_new_worker() {
    let feishu = Feishu::start();
    let bot = setup().feishu(&feishu).start();
    let chat = feishu.private_chat();

    let message = chat.say("run echo one-$((1 + 1))");
    let approval = chat.wait_button("Allow");
    let agent = bot.agent_pid("demo");
    bot.kill_worker();
    approval.click("Allow");
    message.wait_reactions(&["DONE"]);

    chat.wait_text("one-2");
    assert_eq!(bot.agent_pid("demo"), agent);
    bot.stop();
    assert_eq!(bot.processes(), []);
    feishu.assert_clean();
}
