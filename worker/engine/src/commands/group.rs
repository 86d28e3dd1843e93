//! Groups: making one for a task, muting it and dissolving it.

use std::path::Path;

use agentbot_model::command::NewTask;
use agentbot_model::control::{Data, GroupInfo, MuteInfo, Reply};
use agentbot_model::text::{command as common, task as say};
use agentbot_model::{Block, Button, ChannelKind, Command, Conversation, Failure, Tone, View};
use agentbot_profile::GroupName;
use agentbot_store::{Got, Place, Task, Want};
use jiff::tz::TimeZone;

use super::{Asker, archive, fork, new, receipt, show, show_with, status};
use crate::db::Tx;
use crate::error::{Error, Result};
use crate::tasks::{self, Draft};
use crate::{delivery, steps};

pub fn new(tx: &mut Tx, asker: &Asker, wish: NewTask) -> Result<Reply> {
    let (source, draft) = (asker.task_if_any(tx)?, new::draft(tx, asker, wish)?);
    found(tx, asker, source.as_ref(), draft)
}

pub fn fork(tx: &mut Tx, asker: &Asker, title: Option<String>) -> Result<Reply> {
    let (source, draft) = fork::draft(tx, asker, title)?;
    found(tx, asker, Some(&source), draft)
}

fn found(tx: &mut Tx, asker: &Asker, source: Option<&Task>, draft: Draft) -> Result<Reply> {
    let feishu = tx.setting.config.feishu.as_ref().ok_or_else(|| Failure::user(say::groups_need_a_chat()))?;
    let title = draft.title.clone().unwrap_or_else(say::untitled);
    let project = draft.folder.as_deref().filter(|_| !draft.projectless).and_then(Path::file_name);
    let GroupName { name, before, after } = feishu.group_names.render(
        &draft.agent,
        project.map(|name| name.to_string_lossy()).as_deref(),
        &title,
        tx.now.to_zoned_datetime(TimeZone::system()).datetime(),
    );
    // The task may have been renamed since the group was asked for.
    let asked = steps::done(tx, asker)?
        .into_iter()
        .find_map(|step| if let Want::Group { name } = step.want { Some(name) } else { None });
    let name = asked.unwrap_or(name);
    let Got::Group(conversation) = steps::need(tx, asker, Want::Group { name: name.clone() })? else {
        return Err(Error::bug("no group"));
    };

    let task = tasks::create(tx, Draft { conversation, current: true, ..draft })?;
    tx.store.visit(&task.conversation, tx.now, |place| place.name_frame = Some((before, after)))?;
    let heading = source
        .filter(|_| task.base.is_some())
        .map_or_else(|| common::new_task(task.id), |source| say::forked(task.id, source.id));
    new::introduce(tx, asker, &task, View::titled(heading))?;
    let view = View::text(say::group_made(&name, task.id))
        .tone(Tone::Success)
        .with(Block::Fields(status::setup(&task).collect()));
    let group = GroupInfo { chat_id: task.conversation.chat.clone(), name };
    Ok(show_with(view, fork::branch(source, &task, Some(group))))
}

/// The task's title in a group's new name: all of it, less what our template put around it.
pub fn renamed_title<'a>(place: &Place, name: &'a str) -> &'a str {
    let Some((before, after)) = &place.name_frame else { return name };
    let name = name.strip_prefix(before).unwrap_or(name);
    name.strip_suffix(after).unwrap_or(name)
}

pub fn mute(tx: &mut Tx, asker: &Asker, on: bool) -> Result<Reply> {
    let group = group_of(tx, asker)?;
    tx.store.visit(&group, tx.now, |place| place.muted = on)?;
    let always = tx.setting.carrier(group.channel).is_some_and(|carrier| !carrier.policy.all_group_messages);
    let view = View::text(if on { say::muted() } else { say::unmuted() })
        .extend((always && !on).then(|| Block::Note(say::mention_only())));
    Ok(show_with(view, Data::Mute(MuteInfo { context_key: group.key(), enabled: on })))
}

pub fn dismiss(tx: &mut Tx, asker: &Asker, confirmed: bool) -> Result<Reply> {
    let group = group_of(tx, asker)?;
    let mut residents = tx.store.tasks()?;
    residents.retain(|task| task.conversation.chat == group.chat && !task.archived);
    residents.iter().try_for_each(|task| archive::must_have_been_idle(tx, asker, task))?;
    let mut task = asker.task_if_any(tx)?;
    if !confirmed {
        if asker.is_at_cli() {
            return Err(Failure::usage(say::dismiss_warning()).hint(say::dismiss_needs_yes()).into());
        }
        let buttons = vec![
            Button::danger(say::dissolve(), Command::Dismiss { confirmed: true }),
            Button::plain(common::cancel(), Command::Cancel),
        ];
        let view = View::titled(say::dismiss_title()).tone(Tone::Danger);
        return Ok(show(view.extend([Block::Text(say::dismiss_warning()), Block::Buttons(buttons)])));
    }
    steps::need(tx, asker, Want::Dissolve(group))?;
    let trouble = task.as_mut().map(|task| archive::archive(tx, asker, task)).transpose()?.flatten();
    for mut resident in residents.into_iter().filter(|resident| task.as_ref().is_none_or(|task| task.id != resident.id))
    {
        archive::put_away(tx, &mut resident)?;
    }
    let archived = task.as_ref().map(|task| say::archived(task.id, task.title.as_deref().unwrap_or_default()));
    let view = View::text(say::dissolved()).extend(archived.into_iter().chain(trouble).map(Block::Text));
    delivery::tell_owner(tx, format!("dissolved:{}", asker.origin()?), view)?;
    Ok(Reply {
        data: task.map_or(Data::None, |task| Data::Task(Box::new(status::info(&task, &[])))),
        ..receipt(say::dissolved())
    })
}

/// The group that the command is about, also when it is given in one of the group's topics.
fn group_of(tx: &Tx, asker: &Asker) -> Result<Conversation> {
    let here = asker.here(tx)?;
    if here.channel == ChannelKind::Terminal || tx.store.place(&here)?.is_none_or(|place| place.private) {
        return Err(Failure::user(say::only_in_groups()).into());
    }
    Ok(here.whole_chat())
}
