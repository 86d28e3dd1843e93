# Written by agentbot. A login shell may have reset PATH, as Debian's does.
case ":$PATH:" in
*":${AGENT_BOT_CLI%/*}:"*) ;;
*) PATH="$PATH:${AGENT_BOT_CLI%/*}" ;;
esac
