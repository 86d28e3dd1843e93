//! Shell commands.

catalogue! {
    about_bash() "Run a shell command in the task's folder, as ! does. Alone, list those that run" "在任务目录中运行 shell 命令，与 ! 相同。不带参数时列出正在运行的命令";
    help_task_shell() "Run a shell command in a task's folder, and exit with its code" "在任务目录中运行 shell 命令，并以它的退出码退出";
    help_command() "One argument is a shell line. Several are a program and its arguments" "单个参数是一行 shell 命令；多个参数是程序及其参数";
    task_and_command() "Give a task and then a command. Options go before both." "请先给出任务，再给出命令。选项要写在两者之前。";
    label_commands() "Commands" "命令";
    count_running(count) "{count} running (/bash lists them)" "{count} 条正在运行（/bash 可列出）";

    running() "Running" "运行中";
    cancelling() "Cancelling" "正在取消";
    exit_code(code) "Exit code {code}" "退出码 {code}";
    signalled(signal) "Ended by signal {signal}" "被信号 {signal} 终止";
    cancelled() "Cancelled" "已取消";
    cut_off() "Cut off" "已中断";
    cut_off_why() "The computer went down or the command was killed. It is not run again." "电脑已关机或命令被强行终止。它不会再次运行。";
    not_started() "Not started" "未能启动";
    number(number) "Command {number}" "命令 {number}";
    no_output() "No output." "没有输出。";
    left_out(size) "… {size} left out …" "… 省略 {size} …";

    cancel() "Cancel" "取消";
    input() "Input" "输入";
    enter() "Enter" "回车";
    send_file() "Send as file" "作为文件发送";
    hand_over() "Give to agent" "交给 Agent";
    started(number) "Command {number} has started." "命令 {number} 已启动。";
    typed() "Typed." "已输入。";
    for_agent(folder, state) "I ran this command in {folder} ({state}). Its output follows it." "我在 {folder} 中运行了这条命令（{state}）。命令之后是它的输出。";
    running_title() "Running commands" "正在运行的命令";
    cancel_number(number) "Cancel {number}" "取消 {number}";
    console_hint(number) "Command {number} runs. Ctrl+C cancels it, and /bash --input TEXT answers it." "命令 {number} 正在运行。Ctrl+C 可取消，/bash --input 文本 可向它输入。";

    none_running() "No command is running." "没有正在运行的命令。";
    none_here() "There is no such command in this conversation." "本会话中没有这样的命令。";
    forgotten(number) "Command {number} is unknown, or its output is no longer kept." "命令 {number} 不存在，或其输出已不再保留。";
    over(number) "Command {number} has already ended." "命令 {number} 已经结束。";
    topic_without_task() "This topic has no task, and so no folder to run a command in." "这个话题还没有任务，因此没有可运行命令的目录。";
    topic_without_task_hint() "Send a prompt here, or use /new or /switch, and then send the command again." "请先在这里发送提示词，或使用 /new、/switch，然后重新发送命令。";
    too_many(count) "{count} commands are already running." "已有 {count} 条命令正在运行。";
    too_many_hint() "/bash lists them, and can cancel them." "/bash 可以列出并取消它们。";
    too_long(size) "That is longer than {size}." "内容超过了 {size}。";
}
