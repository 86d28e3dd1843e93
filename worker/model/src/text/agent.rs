//! What the agent protocols report.

catalogue! {
    handshake_failed(cause) "The agent did not start properly: {cause}" "智能体未能正常启动：{cause}";
    codex_too_old(found, needed)
        "Codex {found} is too old; agentbot needs {needed} or later. Run `codex update` or `npm install -g @openai/codex@latest`, then `agentbot server restart`."
        "Codex {found} 版本过低，agentbot 需要 {needed} 或更高版本。请运行 `codex update` 或 `npm install -g @openai/codex@latest`，然后运行 `agentbot server restart`。";
    wrong_acp_version(version)
        "The agent speaks version {version} of ACP; agentbot speaks version 1."
        "该智能体使用 ACP 第 {version} 版，而 agentbot 只支持第 1 版。";
    reply_too_long() "The agent's reply is too large to read." "智能体的回复过大，无法读取。";
    reply_unreadable() "The agent's reply is not in the expected form." "智能体的回复格式不符合预期。";
    no_cause() "The agent gave no reason." "智能体未说明原因。";
    folder_not_unicode(folder)
        "The path {folder} is not valid Unicode, so it cannot be given to an agent."
        "路径 {folder} 不是有效的 Unicode，无法交给智能体。";
    session_in_use() "Another task is running a turn in this conversation." "另一个任务正在此会话中运行。";
    waiting_for_session()
        "The agent is still busy in this conversation; the prompt will be sent when it is done."
        "智能体仍在处理此会话，完成后将发送提示词。";
    cannot_resume() "This agent cannot reopen an earlier conversation." "该智能体无法恢复之前的会话。";
    cannot_fork() "This agent cannot fork a conversation." "该智能体无法分叉会话。";
    other_provider(has, wanted)
        "This conversation uses the provider {has}, and only a fork of it can use {wanted}."
        "此会话使用的提供方是 {has}，需分叉后才能改用 {wanted}。";
    sandbox_unknown(cause)
        "The agent's sandbox settings could not be read: {cause}"
        "无法读取智能体的沙箱设置：{cause}";
    cannot_ask(cause)
        "The agent could not be made to ask for permission, so the prompt was not sent: {cause}"
        "无法让智能体在操作前请求授权，因此未发送提示词：{cause}";
    no_asking_mode(mode)
        "it is in the mode {mode} and offers none that asks."
        "它处于 {mode} 模式，且没有会请求授权的模式。";
    model_not_set(model, cause) "The model {model} is not in use: {cause}" "未能使用模型 {model}：{cause}";
    effort_not_set(effort, cause)
        "The reasoning effort {effort} is not in use: {cause}"
        "未能使用推理强度 {effort}：{cause}";
    no_such_setting() "this agent has no such setting." "该智能体不支持此设置。";
    setting_kept(value) "the agent kept {value}." "智能体仍在使用 {value}。";
    retrying(count, cause)
        "The agent is trying the model again (retry {count}): {cause}"
        "智能体正在重试模型请求（第 {count} 次）：{cause}";
    cut_by_tokens() "The answer was cut short at the model's output limit." "回答达到模型的输出上限，已被截断。";
    cut_by_requests()
        "The agent stopped at its limit of model calls for one turn."
        "智能体达到单轮模型调用次数上限，已停止。";
    refused() "The model refused to continue." "模型拒绝继续。";
    no_single_grant()
        "A request was refused because the agent offered no way to allow it just once."
        "智能体未提供“仅允许一次”的选项，该请求已被拒绝。";
    unseen_patch()
        "A patch was refused because its contents could not be shown."
        "补丁内容无法显示，已被拒绝。";
    network_access(host) "Connect to {host}" "连接 {host}";
    more_permissions() "Widen the sandbox for this turn" "在本轮中放宽沙箱限制";
    web_search(query) "Search the web: {query}" "搜索网页：{query}";
    view_image(path) "View {path}" "查看 {path}";
    generate_image() "Generate an image" "生成图片";
    compact() "Compact the conversation" "压缩会话";
    cannot_compact() "This agent has no command that compacts a conversation." "该智能体没有压缩会话的命令。";
    review_command()
        "Review the uncommitted changes, or what you name after the command"
        "审查未提交的改动，或命令后指定的内容";
    images_not_sent() "This agent takes no images, so it was given only the text." "该智能体不支持图片，因此只发送了文字。";
    archive_while_running()
        "A turn is running in this conversation, so it cannot be archived yet."
        "此会话中有一轮正在运行，暂时无法归档。";
    no_goals() "This agent does not support goals." "该智能体不支持目标。";
    no_goal_to_resume() "There is no goal to resume." "没有可继续的目标。";
    goal_complete() "The goal is complete." "目标已完成。";
    goal_paused() "The goal is paused." "目标已暂停。";
    goal_cleared() "The goal was cleared." "目标已清除。";
    goal_blocked() "The goal is blocked." "目标受阻。";
    goal_out_of_budget() "The goal has used up its token budget." "目标的 token 预算已用完。";
    goal_out_of_quota() "The goal has stopped at the model's usage limit." "已达到模型的用量上限，目标已停止。";
    goal_stalled(turns)
        "The goal is paused, because {turns} turns in a row made no progress."
        "连续 {turns} 轮没有进展，目标已暂停。";
    goal_left_active()
        "This conversation had an active goal, which is now paused."
        "此会话原有一个进行中的目标，现已暂停。";
    goal_not_paused(cause) "The conversation's goal could not be paused: {cause}" "无法暂停此会话的目标：{cause}";
    yes() "Yes" "是";
    no() "No" "否";
    needs_an_answer(question) "“{question}” needs an answer." "“{question}”为必填项。";
    needs_an_option(question) "“{question}” takes only the options shown." "“{question}”只能从给出的选项中选择。";
    needs_a_number(question) "“{question}” needs a number." "“{question}”需要填写数字。";
    needs_a_whole_number(question) "“{question}” needs a whole number." "“{question}”需要填写整数。";
    sub_agent(action) "Sub-agent: {action}" "子智能体：{action}";
}
