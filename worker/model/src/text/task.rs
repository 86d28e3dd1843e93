//! Commands on tasks, their history, settings, files and groups.

catalogue! {
    renamed(number, title) "Task #{number} is now “{title}”." "任务 #{number} 已重命名为“{title}”。";
    archived(number, title) "Archived task #{number} {title}" "已归档任务 #{number} {title}";
    archive() "Archive" "归档";
    agent_kept_it(cause) "The agent still lists its conversation: {cause}" "Agent 那边的对话未能归档：{cause}";
    is_archived(number) "Task #{number} is archived." "任务 #{number} 已归档。";
    is_archived_hint(number) "/switch {number} brings it back." "/switch {number} 可以恢复它。";
    is_running(number) "Task #{number} is running a turn." "任务 #{number} 正在运行。";
    is_running_hint() "Wait for it to end, or /stop it." "请等它结束，或用 /stop 停止。";
    switch() "Switch" "切换";
    switched(number) "Now on task #{number}" "已切换到任务 #{number}";
    moved_away(number) "Task #{number} has moved to another conversation. The next message here starts a new task." "任务 #{number} 已转到另一个会话。这里的下一条消息会新建任务。";
    no_previous_task() "This conversation has no previous task." "当前会话没有上一个任务。";
    no_project() "No project" "无项目";
    new_here() "New" "新建任务";
    new_group_here() "New group" "新建群";
    begun_elsewhere() "begun elsewhere" "在别处开始";
    sessions_failed(agent, cause) "The conversations of {agent} could not be listed: {cause}" "无法列出 {agent} 的对话：{cause}";
    sessions_unsupported(agent) "{agent} does not list its own conversations." "{agent} 不提供自己的对话列表。";

    forked(number, source) "Task #{number}, forked from #{source}" "任务 #{number}（分支自 #{source}）";
    fork_title(title) "{title} (fork)" "{title}（分支）";
    nothing_to_fork(number) "Task #{number} has no completed turn to fork from." "任务 #{number} 还没有已完成的轮次，无法分支。";
    cannot_fork(agent) "{agent} cannot fork a conversation." "{agent} 不支持分支对话。";
    forks_only_whole(agent) "{agent} cannot fork from an earlier turn, or while a turn runs." "{agent} 不支持从更早的轮次分支，也不能在轮次运行时分支。";
    topic_starts_blank(reason) "{reason} This topic starts without the earlier turns." "{reason}这个话题将不带之前的轮次重新开始。";
    not_completed(turn) "Turn {turn} did not complete, so the task cannot go on from it." "轮次 {turn} 没有完成，无法从它继续。";
    was_reset(number, turn) "Task #{number} goes on from turn {turn}" "任务 #{number} 将从轮次 {turn} 继续";
    reset_keeps() "Files are as they were. Later turns are still in /turns." "文件没有改动。之后的轮次仍保留在 /turns 中。";
    turns_title(number) "Turns of task #{number}" "任务 #{number} 的轮次";
    turn_title(turn, number) "Turn {turn} of task #{number}" "任务 #{number} 的轮次 {turn}";
    turns_legend() "The task goes on from ●. /turn N shows a turn, and /reset N goes on from it." "任务从 ● 继续。/turn N 查看某一轮，/reset N 从那一轮继续。";
    no_turns() "No turns yet." "还没有轮次。";
    no_such_turn(name, number) "Task #{number} has no turn “{name}”." "任务 #{number} 没有轮次“{name}”。";
    list_turns_hint() "/turns or `agentbot task turns` lists them." "/turns 或 `agentbot task turns` 可列出所有轮次。";
    ran_elsewhere() "This turn ran outside agentbot, so its steps were not recorded." "这一轮不是通过 agentbot 运行的，因此没有步骤记录。";

    no_goal() "The task has no goal." "这个任务没有目标。";
    no_goal_hint() "/goal followed by an objective sets one." "在 /goal 后面写上目标即可设置。";
    no_goals(agent) "{agent} does not offer goals." "{agent} 不支持目标。";
    goal_used() "Used" "已用";
    goal_tokens(used, time) "{used} tokens in {time}" "{used} tokens，{time}";
    goal_budget() "Budget" "预算";
    goal_active() "active" "进行中";
    goal_paused() "paused" "已暂停";
    goal_budget_spent() "out of budget" "预算已用完";
    goal_usage_limited() "held by a usage limit" "受用量上限限制";
    goal_blocked() "blocked" "受阻";
    goal_complete() "complete" "已达成";
    pause() "Pause" "暂停";

    settings_title(number) "Settings of task #{number}" "任务 #{number} 的设置";
    agents_own() "the agent's own" "Agent 自己的默认值";
    default_choice(choice) "{choice} (default)" "{choice}（默认）";
    more_choices(count) "{count} more can be chosen by typing the name after the command." "另有 {count} 项，可在命令后输入名称来选择。";
    not_a_choice(typed) "“{typed}” is not one of the choices." "“{typed}”不在可选范围内。";
    nearest_choice(choice) "The nearest is {choice}." "最接近的是 {choice}。";
    no_choice(agent) "{agent} offers no choice of this." "{agent} 不提供这项选择。";
    no_model_list() "This provider lists no models. Type a name after /model to use another." "这个提供方没有模型列表。如需其他模型，请在 /model 后输入名称。";
    modes_explained() "readonly changes nothing. confirm writes in the task's folder and asks for the rest. auto has full access and never asks." "readonly：不做任何修改。confirm：可在任务目录内写入，其余操作先询问。auto：完全访问，从不询问。";
    make_auto_default() "Make auto the default" "把 auto 设为默认";
    saved_default(agent) "Saved as the default for {agent}." "已保存为 {agent} 的默认值。";
    default_not_saved(cause) "It applies to this task, but could not be saved as the default: {cause}" "已对本任务生效，但未能保存为默认值：{cause}";
    scope_agent() "This chooses the agent for new tasks in this conversation; the current task keeps its own." "这里选择的是本会话中新任务使用的 Agent，当前任务不受影响。";
    scope_provider() "The provider changes only while the task is idle, and its history is kept." "只有任务空闲时才能切换提供方，对话历史会保留。";
    scope_next_turn() "A change applies to this task from its next turn." "更改从本任务的下一轮开始生效。";

    folder_up() "⬆ Up" "⬆ 上一级";
    folder_is_empty() "This folder is empty." "这个目录是空的。";
    unreadable(path, cause) "{path} cannot be read: {cause}." "无法读取 {path}：{cause}。";
    no_such_file(path) "There is no file {path}." "文件 {path} 不存在。";
    not_a_file(path) "{path} is not a file." "{path} 不是文件。";
    not_an_image(path) "{path} is not a PNG, JPEG, GIF or WebP image." "{path} 不是 PNG、JPEG、GIF 或 WebP 图片。";
    file_is_empty(path) "{path} is empty, and a chat takes no empty file." "{path} 是空文件，无法发到聊天。";
    file_too_large(path, megabytes) "{path} is larger than the limit of {megabytes} MB." "{path} 超过了 {megabytes} MB 的上限。";
    file_not_kept(cause) "The file could not be copied for sending: {cause}." "无法复制待发送的文件：{cause}。";
    files_need_a_chat() "This conversation is not a chat, so no file can be sent to it." "当前会话不是聊天，无法向它发送文件。";
    outside_the_task(path) "{path} is outside the task's folder." "{path} 不在任务目录内。";
    protected_title() "Send a protected file?" "要发送受保护的文件吗？";
    protected_why() "It may hold credentials, and everybody in this chat will be able to read it." "它可能包含凭据，而且这个聊天里的所有人都能看到。";
    protected_asked() "Nothing was sent yet: the file is protected, and waits for the owner's click in the chat." "尚未发送：该文件受保护，需要所有者在聊天中点击确认。";
    sending_file(name) "Sending {name}." "正在发送 {name}。";

    quiet_on() "Quiet: progress cards here show only a status line. /quiet off undoes this." "已开启安静模式：这里的进度卡片只显示一行状态。/quiet off 可以恢复。";
    quiet_off() "Progress cards here show every step again." "这里的进度卡片将重新显示每个步骤。";
    quiet_only_in_chats() "This works only in a chat." "这个命令只能在聊天中使用。";

    groups_need_a_chat() "Groups need a Feishu app with an owner." "建群需要已配置所有者的飞书应用。";
    only_in_groups() "This works only in a group." "这个命令只能在群里使用。";
    untitled() "New task" "新任务";
    group_made(name, number) "The group “{name}” is ready, with task #{number}." "群“{name}”已创建，对应任务 #{number}。";
    muted() "Muted: in this group and its topics, only messages that mention the bot are heard. Mention it with /mute off to undo this." "已静音：本群及其话题中只处理 @ 机器人的消息。@ 机器人并发送 /mute off 可以恢复。";
    unmuted() "Unmuted." "已取消静音。";
    mention_only() "feishu.respondToAllGroupMessages is off, so every group still needs a mention." "feishu.respondToAllGroupMessages 已关闭，所有群仍然需要 @ 机器人。";
    dismiss_title() "Dissolve this group?" "要解散这个群吗？";
    dismiss_warning() "Its messages are erased for everybody, and its tasks are archived." "群消息会对所有人清除，群里的任务会被归档。";
    dismiss_needs_yes() "Add --yes to do it." "确认请加上 --yes。";
    dissolve() "Dissolve" "解散";
    dissolved() "The group is dissolved." "群已解散。";

    release_title(agent) "Release {agent}?" "要释放 {agent} 吗？";
    release_explained() "Its process ends, so that its own app or terminal can open any of its tasks. No history is deleted, and the next prompt starts it again." "它的进程会结束，以便它自己的应用或终端打开这些任务。不会删除任何历史，下一条提示词会重新启动它。";
    release_ready() "No turn is running." "没有运行中的轮次。";
    release_blocked(count) "Running turns: {count}. Release now stops them and clears their queues." "有 {count} 个轮次正在运行。立即释放会停止它们并清空队列。";
    release() "Release" "释放";
    release_now() "Release now" "立即释放";
    released(agent) "{agent} is released." "{agent} 已释放。";
}
