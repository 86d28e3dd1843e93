//! What the chat channels draw and report.

catalogue! {
    colon() ": " "：";
    part_title(title, number, count) "{title} ({number}/{count})" "{title}（{number}/{count}）";
    part_note(number, count) "Part {number} of {count}" "第 {number} 部分，共 {count} 部分";
    type_instead(label, typed) "{label}: send {typed}" "{label}：发送 {typed}";
    choose_one() "Choose one" "请选择一项";
    choose_any() "Choose one or more" "可多选";
    your_answer() "Your answer" "请输入回答";
    other_answer() "Or answer in your own words" "也可以直接输入回答";
    optional(question) "{question} (optional)" "{question}（选填）";
    numbered_question(number, question) "Question {number}: {question}" "问题 {number}：{question}";
    between_answers() "Put | between the answers." "多个回答之间用 | 分隔。";
    click_is_slow() "This is taking longer than usual. Check the card before you click again."
        "处理比平时慢，请先查看卡片，再决定是否重新点击。";

    everyone() "all" "所有人";
    unread_image() "image" "图片";
    unread_file() "file" "文件";
    unread_folder() "folder" "文件夹";
    unread_audio() "voice message" "语音";
    unread_video() "video" "视频";
    unread_sticker() "sticker" "表情包";
    unread_card() "card" "卡片";
    unread_forward() "forwarded messages" "合并转发的消息";
    unread_other(kind) "content of the kind “{kind}”" "“{kind}”类型的内容";

    no_http_client(cause) "Cannot set up network access: {cause}" "无法初始化网络访问：{cause}";
    bad_base_url() "feishu.domain is not an http or https address." "feishu.domain 不是 http 或 https 地址。";
    bad_proxy() "The proxy setting is not a valid address." "代理设置不是有效的地址。";
    bad_proxy_hint() "Check HTTPS_PROXY, HTTP_PROXY and ALL_PROXY, in the environment and in .env."
        "请检查环境变量和 .env 中的 HTTPS_PROXY、HTTP_PROXY 和 ALL_PROXY。";
    cannot_connect(host, cause) "Cannot connect to {host}: {cause}" "无法连接 {host}：{cause}";
    timed_out(host) "{host} did not answer in time" "{host} 响应超时";
    request_broke(host, cause) "The request to {host} broke off: {cause}" "发往 {host} 的请求中断：{cause}";
    through_proxy(cause, proxy) "{cause} (through the proxy {proxy})" "{cause}（经由代理 {proxy}）";
    bad_handshake() "The server's answer is not a WebSocket handshake" "服务器的响应不是 WebSocket 握手";
    link_closed() "The platform closed the connection" "平台关闭了连接";
    link_broke(cause) "The connection broke: {cause}" "连接中断：{cause}";
    link_silent() "The connection went silent" "连接没有任何响应";
    link_woke() "The computer woke from sleep" "电脑刚从睡眠中唤醒";

    feishu_code(code, message) "Feishu answered with code {code}: {message}" "飞书返回错误码 {code}：{message}";
    feishu_status(status, message) "Feishu answered with HTTP {status}: {message}" "飞书返回 HTTP {status}：{message}";
    feishu_unreadable() "Feishu's answer cannot be read" "无法解析飞书的响应";
    feishu_no_identity(cause) "The bot's own id is not known yet, so mentions of it are missed. {cause}"
        "尚未获取到机器人自身的 ID，暂时无法识别 @机器人 的消息。{cause}";
    feishu_cannot_look() "Feishu's history does not show whether the message arrived"
        "无法从飞书的历史消息中确认该消息是否已送达";
    with_advice(cause, advice) "{cause}. {advice}" "{cause}。{advice}";
    feishu_check_credentials() "Check feishu.appId and feishu.appSecret, and that the app is enabled."
        "请检查 feishu.appId 和 feishu.appSecret，并确认应用已启用。";
    feishu_check_domain() "The app belongs to the other service: switch feishu.domain between feishu and lark."
        "该应用属于另一个平台：请将 feishu.domain 在 feishu 和 lark 之间切换。";
    feishu_check_connections() "The app has too many connections: stop the other programs that use it."
        "该应用的连接数过多：请停止其他正在使用它的程序。";
    feishu_check_app() "In the developer console, check that the app is published and enabled, has a bot, and allows this IP address."
        "请在开发者后台确认应用已发布并启用、已添加机器人能力，且 IP 白名单允许本机访问。";
    feishu_check_scopes() "Grant the permission in the developer console, then publish a new version of the app."
        "请在开发者后台开通该权限，然后发布新版本。";
    feishu_file_empty() "Feishu takes no empty files." "飞书不接受空文件。";
    feishu_quota_spent() "The tenant's API calls for this month are spent." "本租户本月的 API 调用额度已用完。";
}
