//! Turns: their cards, approvals and troubles.

catalogue! {
    working() "Working" "处理中";
    awaiting_approval() "Waiting for approval" "等待审批";
    awaiting_answer() "Waiting for your answer" "等待你的回答";
    stopping() "Stopping" "正在停止";
    retrying() "Retrying" "正在重试";
    cut_off() "Cut off" "已中断";
    done() "Done" "已完成";
    stopped() "Stopped" "已停止";
    failed() "Failed" "失败";
    stop() "Stop" "停止";
    exit_code(code) "exit code {code}" "退出码 {code}";
    earlier_steps(count) "Earlier steps: {count}" "更早的步骤：{count}";
    plan() "Plan" "计划";
    changed_files(count) "Changed files: {count}" "改动的文件：{count}";
    context_used(percent) "context {percent}%" "上下文 {percent}%";
    reset() "Reset to here" "重置到这里";
    compacted() "The conversation is compacted." "对话已压缩。";
    no_answer() "The turn ended without a written answer." "本轮已结束，没有文字回答。";

    ask_run() "Run this command?" "要执行这条命令吗？";
    ask_edit() "Make this change?" "要做这项修改吗？";
    ask_other() "Allow this?" "允许此操作吗？";
    ask_folder() "Work in this folder?" "要在这个目录中工作吗？";
    ask_folder_why() "It holds agentbot's own profile or program, so an agent that writes here can give itself full access to this computer. You are asked once for each such folder." "该目录包含 agentbot 自己的配置或程序，能在这里写入的 Agent 可以借此获得这台电脑的完全访问权限。每个这样的目录只询问一次。";
    ask_prompt() "Run this prompt?" "要执行这条提示词吗？";
    ask_prompt_why() "It comes from a collaborator or an agent with narrower rights than this task has." "它来自权限比这个任务更低的协作者或 Agent。";
    ask_command() "The agent asks agentbot to do this" "Agent 请求 agentbot 执行以下操作";
    ask_command_why() "It runs outside the agent's sandbox, with your rights." "它会在 Agent 的沙箱之外、以你的权限执行。";
    question_title() "The agent has a question" "Agent 有问题要问你";
    question_typed() "Or type /answer and an option's number, or your own words." "也可以输入 /answer 加上选项序号或你的回答。";
    questions_typed() "Or type /answer and each answer in turn, with | between them." "也可以输入 /answer，依次写出每个回答，用 | 分隔。";
    submit() "Submit" "提交";
    skip() "Skip" "跳过";
    answered(place) "Answered by the owner, {place}" "所有者已{place}回答";
    answer_missing(question) "“{question}” needs an answer." "“{question}”需要回答。";
    choose_an_option(question) "“{question}” takes only its options." "“{question}”只能从给出的选项中选择。";
    choose_only_one(question) "“{question}” takes only one option." "“{question}”只能选择一项。";
    ask_where(task, agent, folder) "#{task} · {agent} · {folder}" "#{task} · {agent} · {folder}";
    ask_typed(number) "Or type /approve {number} or /deny {number}." "也可以输入 /approve {number} 或 /deny {number}。";
    file_added(path) "Add {path}" "新增 {path}";
    file_updated(path) "Change {path}" "修改 {path}";
    file_deleted(path) "Delete {path}" "删除 {path}";
    file_moved(path, to) "Move {path} to {to}" "移动 {path} 到 {to}";
    allow() "Allow" "允许";
    allow_for_task() "Allow for this task" "本任务内允许";
    deny() "Deny" "拒绝";
    allowed(place) "Allowed by the owner, {place}" "所有者已{place}允许";
    allowed_for_task(place) "Allowed for this task by the owner, {place}" "所有者已{place}允许（本任务内有效）";
    denied(place) "Denied by the owner, {place}" "所有者已{place}拒绝";
    in_chat() "in chat" "在聊天中";
    at_terminal() "at the terminal" "在终端";
    void() "No longer needed" "已不再需要";
    refused_readonly(what) "Refused, as the task is read-only: {what}" "任务为只读，已拒绝：{what}";

    queued(place) "Queued as number {place}. It runs after the current turn." "已排在第 {place} 位，将在当前轮次之后执行。";
    held_title() "Held until you resume" "已暂停，等待恢复";
    queue_title() "Queue" "队列";
    resume() "Resume" "恢复";
    steer_now(place) "Steer with {place}" "立即追加第 {place} 条";
    cancel_one(place) "Cancel {place}" "取消第 {place} 条";
    clear() "Clear" "清空";

    retry_notice(cause, wait, attempt, most) "The model failed: {cause} Trying again in {wait} ({attempt} of {most})." "模型出错：{cause} 将在 {wait}后重试（第 {attempt}/{most} 次）。";
    login_notice() "The agent's login was rejected. Trying once more with a new process." "Agent 的登录被拒绝，将用新的进程再试一次。";
    continue_notice(cause) "{cause} The turn continues in the agent's own conversation." "{cause}本轮将在 Agent 原来的对话中继续。";
    continue_by_hand_notice() "Continued at your word." "已按你的要求继续。";
    cut_off_title() "This turn was cut off" "本轮被中断";
    cut_off_body(cause, ago) "{cause} That was {ago}, so the turn waits for you." "{cause}这发生在 {ago}，因此本轮等待你的决定。";
    carry_on() "Continue" "继续";
    retry() "Retry" "重试";
    fork() "Fork" "分支";
    start_blank() "Start without history" "不带历史重新开始";
    gave_up(cause, count) "{cause} The turn was already continued {count} times." "{cause}本轮已经继续过 {count} 次。";
    agent_exited(code) "The agent exited with code {code}." "Agent 已退出，退出码 {code}。";
    agent_killed(signal) "The agent was ended by signal {signal}." "Agent 被信号 {signal} 结束。";
    agent_vanished() "The agent's process is gone, perhaps after a reboot." "Agent 进程已不存在，电脑可能重启过。";
    agent_ended() "agentbot ended the agent's process." "agentbot 结束了 Agent 进程。";
    agent_not_started(cause) "The agent could not be started: {cause}" "无法启动 Agent：{cause}";
    agent_silent(seconds) "it did not answer within {seconds} seconds." "它在 {seconds} 秒内没有响应。";
    server_was_away() "agentbot was not running when the turn was to be retried." "本轮应当重试时，agentbot 没有在运行。";
    folder_gone(path) "The task's folder {path} no longer exists." "任务目录 {path} 已不存在。";
    unresponsive_title() "The agent has not stopped" "Agent 尚未停止";
    unresponsive_body() "Ending its process stops this turn. It also interrupts these turns, which are then continued:" "结束它的进程可以停止本轮，但也会打断以下轮次（随后会自动继续）：";
    end_process() "End the process" "结束进程";

    failed_title() "The turn failed" "本轮失败";
    hint_temporary() "The model's service stayed unavailable. Retry when it is back." "模型服务持续不可用，恢复后请重试。";
    hint_login(agent) "Log in to {agent} on the computer, as the user that runs agentbot, then retry." "请在电脑上以运行 agentbot 的用户登录 {agent}，然后重试。";
    hint_usage() "A usage limit is reached. Retry once it has reset; no restart is needed." "已达到用量上限。额度重置后重试即可，无需重启。";
    hint_context() "The conversation no longer fits the model. Start another with /new." "对话已超出模型的上下文容量，请用 /new 新建任务。";
    hint_busy() "Another program has this conversation open. Close it there and retry, or fork to go on in a copy." "另一个程序正在使用这个对话。请先在那边关闭再重试，或者分支出一个副本继续。";
    hint_lost() "The agent could not bring the conversation back. Your prompt is kept." "Agent 无法恢复这个对话。你的提示词已保留。";

    prompt_continue(request) "Your process was interrupted by a crash or a restart while you worked on the request below. Check what is already done before you act, repeat nothing that has taken effect, and finish the work.\n\n{request}" "你在处理下面的请求时，进程因崩溃或重启而中断。请先检查哪些已经完成，不要重复已生效的操作，然后完成剩余的工作。\n\n{request}";
    prompt_again(request) "The last attempt at the request below failed part of the way. Check what is already done before you act, repeat nothing that has taken effect, and finish the work.\n\n{request}" "上一次处理下面的请求时中途失败。请先检查哪些已经完成，不要重复已生效的操作，然后完成剩余的工作。\n\n{request}";
}
