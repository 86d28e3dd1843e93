//! Installing the skill for agents.

catalogue! {
    help_skills() "Manage the skill that teaches agents these commands" "管理教 Agent 使用这些命令的技能";
    help_install() "Install or update the skill" "安装或更新技能";
    help_status() "Say whether the skill is installed and up to date" "查看技能是否已安装、是否最新";
    help_uninstall() "Remove the skill" "移除技能";
    help_path() "Print the skill's folder" "输出技能所在的目录";
    help_target() "The folder of skills [default: AGENT_BOT_SKILLS_DIR, or ~/.agents/skills]" "存放技能的目录 [默认：AGENT_BOT_SKILLS_DIR，否则为 ~/.agents/skills]";
    installed(folder) "The skill is installed in {folder}." "技能已安装在 {folder}。";
    missing(folder) "The skill is not installed in {folder}." "{folder} 中没有安装技能。";
    outdated(folder) "The skill in {folder} differs from this version's. `agentbot skills install` replaces it." "{folder} 中的技能与当前版本不同。`agentbot skills install` 可以替换它。";
    foreign(file) "{file} was not installed by agentbot, so it is left alone." "{file} 不是 agentbot 安装的，因此保持不动。";
    cannot_change(folder, cause) "{folder} cannot be used: {cause}." "无法使用 {folder}：{cause}。";
}
