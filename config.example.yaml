# agentbot's configuration. Copy it to ~/.agent-bot/config.yaml.
#
# Every key is optional, and the values here are the defaults. A line that starts with "#:" is an
# example: remove those two characters and the space to use it.
# ${NAME} and ${NAME:-default} come from the environment, then from the profile's .env.

feishu:
  # Keep these three in ~/.agent-bot/.env. With no app, agentbot serves only the terminal.
  appId: ${FEISHU_APP_ID}
  appSecret: ${FEISHU_APP_SECRET}
  # The owner: the one person whom the bot obeys.
  userOpenId: ${FEISHU_USER_OPEN_ID}
  # feishu, lark, or a base URL.
  domain: feishu
  # false admits everyone who can reach the bot, and a prompt can read whatever you can.
  respondToOwnerOnly: true
  # false makes the bot answer in groups only when it is mentioned.
  respondToAllGroupMessages: true
  # The names of new groups. {os}, {date} and {date:FORMAT} work too.
  groupNameFormat:
    project: "[{agent}] [{project}] {taskname}"
    projectless: "[{agent}] {taskname}"
    dateFormat: MM-dd
  # Near this many API calls in a month, reactions and progress cards stop. Answers never do.
  # monthlyCallBudget: 10000
  # true connects without any proxy.
  direct: false

# With none listed, the known agents that are installed are used. `demo` is always there.
agents:
  # A known agent needs only its name.
  #: codex:
  #:   defaults:
  #:     reasoningEffort: high
  #:     # readonly, confirm (Codex writes in the task's folder; all else is asked) or auto (never asks).
  #:     permissionMode: confirm
  #: claude:
  # Any other needs a command.
  #: mine:
  #:   kind: acp
  #:   title: My agent
  #:   command: ~/bin/my-agent
  #:   args: [--acp]
  #:   env:
  #:     MY_AGENT_REGION: ${MY_REGION:-eu}

defaults:
  # The agent for new tasks. Without it, the first one.
  #: agent: codex
  # The folder for new tasks. Without it, each gets a fresh folder of its own.
  #: cwd: ~/projects/app
  # An agent's process is ended after being idle this long, and started again when needed.
  idleTimeout: 30m

# Files that are sent to a chat only at your click, besides .env, .git, private keys and the like.
#: protectedFiles: ["*.secret", private/]

logging:
  # trace, debug, info, warn or error.
  level: info
  # Written as agent-bot.YYYY-MM-DD.log. A relative path starts from this file's folder.
  path: ./logs/agent-bot.log

# en or zh-CN. Without it, the locale decides.
#: language: zh-CN
