//! Faults in a profile's files.

catalogue! {
    now_empty(file) "{file} is now empty or missing." "{file} 现在是空的或已不存在。";
    now_empty_hint() "If that is meant, put a comment line in it." "如果是有意为之，请在其中写一行注释。";
    bad_pattern(key, pattern) "`{key}` has a pattern that cannot be read: {pattern}" "`{key}` 中有无法解析的模式：{pattern}";
    no_user_home() "Your home folder cannot be found." "找不到你的主目录。";
    name_a_profile() "Set AGENT_BOT_HOME or pass --profile." "请设置 AGENT_BOT_HOME，或使用 --profile。";
    bad_path(path, cause) "The path `{path}` cannot be used: {cause}" "无法使用路径 `{path}`：{cause}";
    cannot_read(path, cause) "Cannot read {path}: {cause}" "无法读取 {path}：{cause}";
    cannot_write(path, cause) "Cannot write {path}: {cause}" "无法写入 {path}：{cause}";
    not_private(path) "{path} is not a folder that only you can open." "{path} 不是仅你可访问的目录。";
    remove_folder() "Remove it, and agentbot will make it again." "请删除它，agentbot 会重新创建。";
    too_large(path, mebibytes) "{path} is larger than {mebibytes} MiB, which is too much for a settings file."
        "{path} 超过 {mebibytes} MiB，不能作为配置文件。";
    not_utf8() "This is not UTF-8 text. Save the file as UTF-8." "内容不是 UTF-8 文本，请将文件另存为 UTF-8 编码。";
    at_line(path, line, fault) "{path}:{line}: {fault}" "{path}:{line}：{fault}";

    env_not_assignment() "Expected NAME=value, or a comment that starts with #." "此行应为 NAME=值，或以 # 开头的注释。";
    env_open_quote() "The quoted value is not closed, or text follows its closing quote."
        "引号没有闭合，或闭合引号之后还有内容。";
    curly_quotes() "The value is in curly quotes. Use straight quotes, or none." "值使用了中文引号，请改用英文引号或去掉引号。";

    bad_yaml(cause) "This is not valid YAML: {cause}" "YAML 格式有误：{cause}";
    yaml_habits() "Indent with plain spaces, put a plain colon and a plain space after each key, and quote values that start with a symbol."
        "请用半角空格缩进，在每个键后写英文冒号和一个半角空格，并给以符号开头的值加上引号。";
    unreadable_value() "This cannot be read as a setting. If it is text, put it in quotes." "无法将此处读作配置。如果是文本，请加上引号。";
    odd_space() "This line has a full-width or no-break space, which YAML takes for part of the key. Use plain spaces."
        "此行含有全角空格或不换行空格，YAML 会把它当作键的一部分。请改用半角空格。";
    too_many_brackets(path, most) "{path} has more than {most} opening brackets and braces, which is too many for a settings file."
        "{path} 中的左方括号和左花括号超过 {most} 个，不能作为配置文件。";
    repeated_key(key, line) "`{key}` is already set on line {line}." "`{key}` 已在第 {line} 行设置过。";
    unknown_key(key, nearest) "Unknown key `{key}` is ignored. The nearest valid key is `{nearest}`."
        "已忽略未知的键 `{key}`。最接近的有效键是 `{nearest}`。";
    want_settings() "Expected settings, as `key: value` lines." "此处应为 `键: 值` 形式的配置。";
    want_section(key) "`{key}` must hold indented `key: value` lines." "`{key}` 之下应为缩进的 `键: 值` 行。";
    want_text(key) "`{key}` must be a single value. If it starts with a bracket or brace, put it in quotes."
        "`{key}` 应为单个值。如果它以方括号或花括号开头，请加上引号。";
    want_list(key) "`{key}` must be a list, such as [one, two]." "`{key}` 应为列表，例如 [one, two]。";
    want_choice(key, choices, nearest) "`{key}` must be one of: {choices}. The nearest is `{nearest}`."
        "`{key}` 应为以下之一：{choices}。最接近的是 `{nearest}`。";
    want_count(key) "`{key}` must be a whole number above 0." "`{key}` 应为大于 0 的整数。";
    want_port(key) "`{key}` must be a port number from 0 to 65535." "`{key}` 应为 0 到 65535 之间的端口号。";
    want_duration(key) "`{key}` must be a length of time above zero with its unit, such as 90s, 30m or 2h."
        "`{key}` 应为带单位且大于零的时长，例如 90s、30m 或 2h。";
    want_url(key) "`{key}` must be an address that starts with http:// or https://." "`{key}` 应为以 http:// 或 https:// 开头的地址。";
    want_domain(key, nearest) "`{key}` must be feishu, lark or an address that starts with http:// or https://. The nearest is `{nearest}`."
        "`{key}` 应为 feishu、lark，或以 http:// 或 https:// 开头的地址。最接近的是 `{nearest}`。";
    want_variable_name(key) "`{key}` is not a valid name for a variable." "`{key}` 不是有效的变量名。";
    unset_variable(key, name) "`{key}` uses the variable {name}, which is set neither in the environment nor in .env."
        "`{key}` 使用了变量 {name}，但环境变量和 .env 中都没有设置它。";
    unknown_placeholder(key, nearest) "`{key}` has an unknown variable in braces. The nearest is `{{{nearest}}}`."
        "`{key}` 的花括号中有未知变量。最接近的是 `{{{nearest}}}`。";
    cannot_save_defaults(path) "{path} was left as it is: the choice cannot be written there without changing something else."
        "未修改 {path}：写入这项选择会改变其他配置的含义。";
    edit_defaults(agent) "Set it by hand, under `agents.{agent}.defaults`." "请在 `agents.{agent}.defaults` 下手动设置。";
    no_such_folder(key) "The folder that `{key}` names does not exist." "`{key}` 指定的目录不存在。";

    id_without_secret() "The Feishu app has an id but no secret." "飞书应用已设置 App ID，但缺少 App Secret。";
    secret_without_id() "The Feishu app has a secret but no id." "飞书应用已设置 App Secret，但缺少 App ID。";
    set_credential(variable, path, key) "Set {variable} in {path}, or `{key}` in the configuration."
        "请在 {path} 中设置 {variable}，或在配置中设置 `{key}`。";
    channel_unavailable(channel) "{channel} credentials are set, but this version has no {channel} channel."
        "已设置 {channel} 凭据，但当前版本不支持 {channel} 渠道。";
    app_taken(profile) "This app is already connected by the profile {profile}." "此应用已被配置目录 {profile} 连接。";
    one_app_each() "Stop that profile's server, or give each profile an app of its own." "请停止该配置目录的服务，或为每个配置目录使用单独的应用。";

    demo_title() "Demo (no model)" "演示（无模型）";
    needs_command(name, nearest) "The agent `{name}` needs a `command`. The nearest agent that needs none is `{nearest}`."
        "Agent `{name}` 需要设置 `command`。无需设置的 Agent 中，名称最接近的是 `{nearest}`。";
    no_such_agent(name, nearest) "There is no agent `{name}`. The nearest is `{nearest}`." "没有名为 `{name}` 的 Agent。最接近的是 `{nearest}`。";
    secret_in_arguments(key) "`{key}` holds a channel's secret, which agents are never given." "`{key}` 含有渠道密钥，而渠道密钥不能交给 Agent。";
    secret_withheld(key) "`{key}` is left out: agents are never given a channel's secret." "已忽略 `{key}`：渠道密钥不会交给 Agent。";
    program_missing(agent, program) "The agent `{agent}` cannot start: the program `{program}` was not found, or is not executable."
        "Agent `{agent}` 无法启动：找不到程序 `{program}`，或它不可执行。";
    install_program(agent, path) "Install it and restart the server from a shell that finds it, or put its full path in `agents.{agent}.command` in {path}. Arguments go in `args`."
        "请安装该程序，并在能找到它的终端中重启服务；或在 {path} 的 `agents.{agent}.command` 中填写完整路径。参数请写在 `args` 中。";
}
