//! Browsing folders and sending files.

use std::fs;

use agentbot_testkit::feishu::APP_SECRET;

use super::*;

#[test]
#[ignore = "needs the tools that tests/run installs"]
fn folders_are_browsed_by_tapping_down_to_a_file_or_a_new_task() {
    let scene = Scene::codex();
    let (chat, project) = (&scene.chat, scene.bot.project());
    fs::create_dir_all(project.join("docs")).unwrap();
    fs::write(project.join("__init__.py"), "pass").unwrap();
    fs::write(project.join("docs/季度 报告（终）.pdf"), b"%PDF\xff").unwrap();
    (0..40).for_each(|number| fs::write(project.join(format!("docs/page-{number:02}.md")), "text").unwrap());

    let card = command(chat, "/dir");
    scene.snapshot("dir", &card);
    card.click("📁 docs");
    card.wait_text("Page 1 of 2");
    card.click("Next ›");
    card.wait_text("Page 2 of 2");
    card.click("📄 季度 报告（终）.pdf");
    assert_eq!(chat.wait_file("季度 报告（终）.pdf"), b"%PDF\xff");
    card.click("New");
    chat.wait_text("New task #1");
    assert_eq!(scene.task(1)["cwd"], project.join("docs").to_str().unwrap());

    chat.say("/file ../__init__.py");
    assert_eq!(chat.wait_file("__init__.py"), b"pass");
    expect(chat, "/file page-0.md", "The nearest is");
    expect(chat, "/file ~/project", "is not a file");
}

#[test]
fn a_file_that_may_hold_credentials_needs_a_click_under_any_name() {
    let feishu = Feishu::start();
    let bot = crate::setup().feishu(&feishu).in_project().yaml("protectedFiles: [private/, '*.secret']").start();
    let chat = feishu.private_chat();
    fs::write(bot.project().join("copy.txt"), format!("secret: {APP_SECRET}")).unwrap();
    fs::write(bot.project().join(".env.local"), "A=1").unwrap();
    fs::create_dir(bot.project().join("private")).unwrap();
    for name in ["private/a.txt", "b.SECRET"] {
        fs::write(bot.project().join(name), "mine").unwrap();
    }
    std::os::unix::fs::symlink(".env.local", bot.project().join("innocent.txt")).unwrap();
    fs::File::create(bot.project().join("huge.bin")).unwrap().set_len(31 << 20).unwrap();

    expect(&chat, "/file huge.bin", "larger than the limit");
    for path in ["~/.agent-bot/.env", "~/.agent-bot/data/agentbot.db", "copy.txt", "private/a.txt", "b.SECRET"] {
        expect(&chat, &format!("/file {path}"), "Send a protected file?");
    }
    let card = expect(&chat, "/file innocent.txt", "Send a protected file?");
    assert_eq!(chat.files().len(), 0);
    card.click("Send anyway");
    assert_eq!(chat.wait_file(".env.local"), b"A=1");
    feishu.assert_clean();
}
