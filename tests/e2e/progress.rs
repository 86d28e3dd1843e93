//! The progress card: its layouts, pages, quiet mode and cost.

use agentbot_testkit::feishu::Kind;
use agentbot_testkit::scripted::Wire;

use crate::scene::{Scene, answer, card};

#[test]
fn four_hundred_tool_calls_have_one_card_with_pages_and_one_answer() {
    let scene = Scene::scripted(Wire::AppServer);
    let message = scene.chat.say("work [[tools 400 4000]] [[answer Finished.]]");
    assert_eq!(answer(&scene.chat, &message), "Finished.");
    let progress = card(&scene.chat, &message, "Done");
    assert_eq!(scene.chat.sent().len(), 2);
    assert!(scene.feishu.calls_of(Kind::Patch).len() < 50);

    let earlier = |card: &agentbot_testkit::feishu::Message| {
        card.buttons().into_iter().find(|label| label.ends_with("earlier")).unwrap()
    };
    let (closed, hidden) = (progress.text(), earlier(&progress));
    let count = hidden.split(' ').nth(1).unwrap();
    progress.click(&hidden);
    let page = scene.chat.wait_text(&format!("to {count} of 400"));
    let before = earlier(&page);
    page.click(&before);
    page.wait_text(&format!("to {} of 400", before.split(' ').nth(1).unwrap()));
    assert_eq!((scene.chat.sent().len(), progress.text()), (3, closed));
}

#[test]
fn the_timeline_shows_all_reasoning_and_a_group_only_the_latest() {
    for (layout, shown) in [("grouped", false), ("timeline", true)] {
        let scene = Scene::scripted_with(Wire::AppServer, &format!("feishu: {{thinkingCardLayout: {layout}}}"));
        let message = scene.chat.say("work [[think Older.]] [[tools 2 5]] [[think Newer.]] [[answer Finished.]]");
        let text = card(&scene.chat, &message, "Done").text();
        assert_eq!((text.contains("Older."), text.contains("Newer.")), (shown, true), "{text}");
    }
}

#[test]
fn a_quiet_chat_and_its_topics_get_a_status_line_and_the_answer() {
    let scene = Scene::scripted(Wire::Acp);
    let topic = scene.chat.say("/quiet").topic();
    scene.chat.wait_text("Quiet");
    for chat in [&scene.chat, &topic] {
        let message = chat.say("work [[think Hm.]] [[say Checking.]] [[tools 5 50]] [[answer Finished.]]");
        assert_eq!(answer(chat, &message), "Finished.");
        let versions = card(chat, &message, "Done").versions();
        assert_eq!(versions.iter().map(|version| version.text.lines().count()).collect::<Vec<_>>(), [2, 2]);
    }
    scene.reply_to("/quiet off");
    let message = scene.chat.say("again [[say Checking.]] [[tools 1 5]]");
    assert!(card(&scene.chat, &message, "Done").text().contains("Checking."));
}
