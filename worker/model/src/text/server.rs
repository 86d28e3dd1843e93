//! What the worker says about itself.

catalogue! {
    restarted(version) "agentbot {version} has restarted." "agentbot {version} 已重启。";
    restart_reason(reason) "Reason: {reason}" "原因：{reason}";
    restart_forced() "Running work was ended." "运行中的工作已结束。";
    broken_config() "The configuration is broken, so the last good one is in use." "配置有误，正在使用上一份正确的配置。";
    no_owner() "No owner is set, so every Feishu message is ignored. Set feishu.userOpenId; the log shows the id of whoever writes." "尚未设置所有者，所有飞书消息都会被忽略。请设置 feishu.userOpenId；日志里会显示发消息者的 ID。";
    quota_spent(channel) "The month's API calls for {channel} are spent. Answers are kept until calls work again." "{channel} 本月的 API 调用额度已用完。回答会保留到可以调用为止。";
    calls(count) "API calls this month: {count}" "本月 API 调用：{count} 次";
    calls_of_budget(count, budget) "API calls this month: {count} of {budget}" "本月 API 调用：{count} 次，预算 {budget} 次";
    budget_near(channel, budget) "Most of this month's budget of {budget} API calls for {channel} is used. Reactions and progress cards are off until next month; answers, approvals and commands go on." "{channel} 本月 {budget} 次的 API 调用预算即将用完。下个月之前不再发送表情回应和进度卡片；回答、审批和命令不受影响。";
    sending_fails(channel, cause) "Messages to {channel} are not going out: {cause}" "无法向 {channel} 发送消息：{cause}";

    safe_mode(cause) "agentbot is in safe mode, because its worker kept failing: {cause}" "工作进程反复失败，agentbot 已进入安全模式：{cause}";
    safe_mode_hint() "Only /status, /logs and /restart work. Other messages are left with the platform, and are fetched after a restart where it allows." "目前只能使用 /status、/logs 和 /restart。其他消息会留在平台上，重启后在平台允许的情况下再取回。";

    store_failed(path, cause) "The database {path} cannot be used: {cause}." "无法使用数据库 {path}：{cause}。";
    store_failed_hint() "If the disk is full, free some space. Nothing is acknowledged until it is stored." "如果磁盘已满，请腾出空间。消息保存成功之前不会被确认。";
    store_damaged(path, cause) "The database {path} is damaged: {cause}." "数据库 {path} 已损坏：{cause}。";
    store_restore(backup, ago) "It was left as it is. To go back to the backup made {ago}, stop the server, move the database and its -wal and -shm files away, and copy {backup} into its place." "文件保持原样。如需恢复到 {ago}的备份，请停止服务，移走数据库及其 -wal 和 -shm 文件，再把 {backup} 复制到原位置。";
    store_no_backup() "It was left as it is, and there is no backup. Move it away to start with an empty one." "文件保持原样，且没有备份。把它移走即可从空数据库开始。";
    store_too_new_hint() "A newer agentbot wrote it. Use that version." "它由更新版本的 agentbot 写入，请使用那个版本。";
    bug(cause) "agentbot failed at this: {cause}." "agentbot 处理时出错：{cause}。";
    task_unreadable(number) "The record of task #{number} cannot be read." "无法读取任务 #{number} 的记录。";
    task_unreadable_hint() "It was left as it is. Start another task with /new." "记录保持原样。请用 /new 新建任务。";
    poison() "Handling this crashed agentbot several times, so it was set aside." "处理这条消息时 agentbot 多次崩溃，因此已将它搁置。";
    cannot_listen(path, cause) "The worker cannot listen on {path}: {cause}." "工作进程无法监听 {path}：{cause}。";
    bad_request() "The request was not understood, or is larger than 4 MiB." "无法理解该请求，或请求超过了 4 MiB。";
    other_version() "The running server is another version of agentbot." "正在运行的服务是另一个版本的 agentbot。";
    other_version_hint() "Run `agentbot server restart`." "请运行 `agentbot server restart`。";

    possible_repeat() "This may be a repeat of a message that you already have." "这条消息可能与之前收到的重复。";
    written_at(time) "Written at {time}, and delayed." "写于 {time}，延迟送达。";
    undeliverable(conversation, cause) "A message for {conversation} could not be delivered: {cause}" "发往 {conversation} 的消息无法送达：{cause}";
    file_refused(name, cause) "{name} could not be sent: {cause}" "无法发送 {name}：{cause}";
    rest_in_file() "This is the beginning. The whole answer is in the file that follows." "以上是开头部分，完整回答见随后的文件。";
    rest_in_messages() "The file could not be sent, so the rest follows here." "文件未能发出，其余内容改用消息发送。";
    generated_image() "The generated image" "生成的图片";
    too_many_images(most) "Only the first {most} images of a turn are sent." "每一轮只发送前 {most} 张图片。";
    image_unreadable() "The agent gave no image that can be read." "Agent 没有提供可读取的图片。";
    send_here() "Send it here" "发到这里";
}
