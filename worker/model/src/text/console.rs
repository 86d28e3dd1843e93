//! The console, and a turn's progress in a terminal.

catalogue! {
    uses_agent(agent) "Agent: {agent}" "智能体：{agent}";
    uses_demo()
        "Agent: demo, which has no model.\nTry `ls`, `write notes.txt hello` or `run date`."
        "智能体：demo（没有模型）\n可以试试 `列出文件`、`写入 notes.txt 你好` 或 `运行 date`。";
    greeting() "/help lists the commands · Ctrl-C stops a turn · Ctrl-D leaves" "/help 查看命令 · Ctrl-C 停止当前一轮 · Ctrl-D 退出";
    last_good_config(problem) "Using the last good configuration. {problem}" "正在使用上一份有效的配置。{problem}";
    how_to_leave() "Nothing is running. Ctrl-D or /exit leaves." "没有进行中的轮次。按 Ctrl-D 或输入 /exit 退出。";
    turn_goes_on() "The turn goes on in the server; `agentbot console` returns to it." "这一轮仍在服务中继续，再次运行 `agentbot console` 即可回来查看。";
    turn_ended_with_console() "The running turn was stopped with the console's server." "进行中的一轮已随控制台的服务一起停止。";
    how_to_stop() "Ctrl-C stops it" "Ctrl-C 停止";
    approval_keys() "y allow · a allow for this task · n deny" "y 允许 · a 本任务内都允许 · n 拒绝";
    question_waits() "Type the answer · /deny skips the question" "请输入回答 · /deny 跳过提问";
    waiting_for_reply() "Waiting for the reply…" "正在等待回复……";
    switch_hint() "/switch and what is in the first column makes a task current." "输入 /switch 加上第一列的内容即可切换任务。";
    about_exit() "Leave the console" "退出控制台";
    choose_one() "Answer with a number." "请用序号回答。";
    choose_or_write() "Answer with a number, or in your own words." "请用序号回答，或直接写出你的回答。";
    choose_several() "Answer with one number, or several with commas between them." "请用序号回答；多选时用逗号分隔。";
    answer_each() "Give all the answers at once, with | between them." "请一次给出所有回答，用 | 分隔。";
    keep_out_of_history() "Begin with a space to keep the answer out of the history." "以空格开头，回答就不会记入输入历史。";
    input_ended_at_question() "The input ended while a question was open, so the turn is stopped." "输入结束时还有未回答的提问，因此停止了这一轮。";
    history_search(term) "(search: {term}) " "（搜索：{term}）";
    input_ended_at_approval()
        "The input ended while an approval was open, so the turn is stopped. A line with y would have allowed it."
        "输入结束时还有未处理的审批，因此停止了这一轮。加一行 y 即可允许。";
    cannot_read_input(error) "Cannot read the input: {error}" "无法读取输入：{error}";

    task_heading(task) "── Task {task} ──" "── 任务 {task} ──";
    plan() "Plan" "计划";
    more_lines(count) "… {count} more above" "… 前面还有 {count} 行";
    cancelled() "cancelled" "已取消";
    exit_code(code) "exit code {code}" "退出码 {code}";
    working() "Working" "处理中";
    stopping() "Stopping" "正在停止";
    retrying() "Waiting to try again" "等待重试";
    done(took) "Done in {took}" "已完成，用时 {took}";
    done_without_answer(took) "Done in {took}, without an answer" "已完成，用时 {took}，没有回答";
    stopped(took) "Stopped after {took}" "已停止，用时 {took}";
    failed(took) "Failed after {took}" "失败，用时 {took}";
    changed(files) "changed {files}" "修改了 {files}";
}
