//! The built-in demo agent. Its answers are Markdown.

catalogue! {
    usage()
        "I am agentbot's **demo agent**. I have no model, so I understand only these requests:\n\n\
         | Type | What happens |\n|---|---|\n\
         | `ls` | I list the files |\n\
         | `read notes.txt` | I show a file |\n\
         | `write notes.txt hello` | I write a file, if you allow it |\n\
         | `run date` | I run a command, if you allow it |\n\n\
         For real work, install Codex or an ACP agent."
        "我是 agentbot 的**演示智能体**。我没有模型，只能理解下面几种请求：\n\n\
         | 输入 | 效果 |\n|---|---|\n\
         | `列出文件` | 列出目录中的文件 |\n\
         | `读取 notes.txt` | 显示文件内容 |\n\
         | `写入 notes.txt 你好` | 经你允许后写入文件 |\n\
         | `运行 date` | 经你允许后运行命令 |\n\n\
         要处理真正的任务，请安装 Codex 或其他 ACP 智能体。";
    allow() "Allow" "允许";
    deny() "Deny" "拒绝";
    list_title(folder) "List {folder}" "列出 {folder}";
    read_title(file) "Read {file}" "读取 {file}";
    write_title(file) "Write {file}" "写入 {file}";
    denied() "That was not allowed, so I did nothing." "操作未获允许，我什么也没有做。";
    failed(error) "That did not work:\n\n{error}" "没有成功：\n\n{error}";
    wrote(file) "I wrote {file}." "已写入 {file}。";
    no_output() "The command printed nothing." "命令没有输出。";
    command_failed(status, output) "The command failed ({status}).\n\n{output}" "命令执行失败（{status}）。\n\n{output}";
    empty_folder(folder) "{folder} is empty." "{folder} 是空目录。";
    more_files(count) "and {count} more" "另有 {count} 项";
    empty_file() "The file is empty." "文件是空的。";
    only_the_beginning() "That is only the beginning of the file." "以上只是文件的开头部分。";
    not_text() "It is not a text file." "这不是文本文件。";
    too_long_to_replace() "The file is too long for the demo agent to replace." "文件太长，演示智能体不会覆盖它。";
}
