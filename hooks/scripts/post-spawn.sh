#!/bin/sh
# Logs a session that Helm spawned, as one tab-separated line of sessions.log in the state folder:
# time, run, session id, agent, folder.
[ -n "$HELMCTL_SOCKET" ] && [ -d "$HELMCTL_HOME" ] || exit 0

event=$(cat)
field() {
    printf '%s' "$event" | sed -n "s/.*\"$1\": *\"\([^\"]*\)\".*/\1/p"
}

umask 077
printf '%s\t%s\t%s\t%s\t%s\n' "$(date -u +%Y-%m-%dT%H:%M:%SZ)" "${HELMCTL_RUN:--}" \
    "$(field session_id)" "$(field agent_type)" "$PWD" >>"$HELMCTL_HOME/sessions.log"
