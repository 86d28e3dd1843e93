//! What comes with a prompt: how it is put to the agent, and what the sender is told.

catalogue! {
    no_comment(names) "Sent without a comment: {names}" "未附说明：{names}";
    attached(kind, path) "Attached {kind}: {path}" "附件（{kind}）：{path}";
    unavailable(what) "Not available: {what}" "无法获取：{what}";
    quoted_heading(author) "The user quotes this message from {author}:" "用户引用了{author}的这条消息：";
    topic_heading(author) "This topic began with this message from {author}:" "本话题始于{author}的这条消息：";
    forwarded_heading() "The user forwards this:" "用户转发了以下内容：";
    written_by(author, time) "From {author}, at {time}:" "来自{author}，{time}：";
    the_user() "the user" "用户本人";
    this_bot() "you or agentbot" "你或 agentbot";
    a_bot() "a bot" "某个机器人";
    person(number) "person {number}" "成员 {number}";

    quoted_message() "the quoted message" "引用的消息";
    topic_root() "the topic's first message" "话题的第一条消息";
    more_forwarded(count) "further forwarded messages ({count})" "其余 {count} 条转发的消息";
    because(what, cause) "{what} ({cause})" "{what}（{cause}）";
    left_out(what) "This was left out: {what}" "以下内容已略过：{what}";
    too_large(limit) "it is larger than the limit of {limit}" "超过了 {limit} 的大小上限";
    too_many(limit) "a prompt takes at most {limit} attachments" "一条提示最多带 {limit} 个附件";
    too_slow() "fetching it took too long" "获取耗时过长";
    middle_of(what) "the middle of {what}" "{what}的中间部分";
    not_saved(cause) "it cannot be saved: {cause}" "无法保存：{cause}";
    no_channel() "The chat that it was sent in is no longer connected." "发送该消息的聊天已不再连接。";
    recalled() "it was recalled" "已被撤回";
    not_for_commands() "only a prompt takes attachments" "只有提示可以带附件";
}
