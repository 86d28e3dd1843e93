use jiff::civil::date;

use super::*;

/// What stands before the title, the title, and what stands after it.
fn name(formats: &str, project: Option<&str>, title: &str) -> [String; 3] {
    let user = User::new();
    let names = user
        .dotenv(CREDENTIALS)
        .config(format!("feishu:\n  groupNameFormat: {formats}"))
        .load()
        .feishu
        .unwrap()
        .group_names;
    let made = names.render("codex", project, title, date(2026, 3, 7).at(9, 5, 1, 0));
    assert!(made.name.chars().count() <= 60, "{made:?}");
    let title = made.name.strip_prefix(&made.before).unwrap().strip_suffix(&made.after).unwrap().to_owned();
    [made.before, title, made.after]
}

#[test]
fn variables_are_filled_in_once() {
    assert_eq!(name("", Some("{agent}"), " {date}\nnow "), ["[codex] [{agent}] ", "{date} now", ""]);
    assert_eq!(name("", None, "Fix"), ["[codex] ", "Fix", ""]);
    assert_eq!(
        name("{projectless: '{date} {taskname} {date:yy年M月d日 HH:mm:ss %}'}", None, "Fix"),
        ["03-07 ", "Fix", " 26年3月7日 09:05:01 %"]
    );
    assert_eq!(name("{projectless: '{date}', dateFormat: yyyyMMdd}", None, "Fix"), ["20260307", "", ""]);
    assert!(["Linux", "macOS", "Windows"].contains(&&*name("{projectless: '{os}{taskname}'}", None, "Fix")[0]));
}

#[test]
fn a_long_name_is_shortened() {
    let long = "汉".repeat(100);
    let cut = |length: usize| "汉".repeat(length - 1) + "…";
    assert_eq!(name("{project: '{project}: {taskname}!'}", Some("app"), &long), ["app: ", &cut(54), "!"]);
    assert_eq!(name("", Some(&long), "Fix"), [&format!("[codex] [{}] ", cut(20)), "Fix", ""]);
    assert_eq!(name(&format!("{{projectless: '{long}{{taskname}}!'}}"), None, &long), [&cut(50), &cut(10), ""]);
}

#[test]
fn an_unknown_variable_is_an_error() {
    for format in ["{task_name}", "{taskname"] {
        assert_eq!(
            User::new().config(format!("feishu:\n  groupNameFormat:\n    project: '{format}'")).fault(),
            "config.yaml:3: `feishu.groupNameFormat.project` has an unknown variable in braces. The nearest is `{taskname}`."
        );
    }
}
