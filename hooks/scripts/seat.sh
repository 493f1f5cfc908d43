# Sourced by the hooks that serve a session which has run `helmctl chat join`. Any other session has no
# marker, and leaves here without starting a program. helm_tools/chat/sessions.py writes the markers.

case ${HELMCTL_HOME:-} in
"~"/*) chosen=${HOME:-}/${HELMCTL_HOME#"~/"} ;;
*) chosen=${HELMCTL_HOME:-} ;;
esac

for state in "${chosen:-${XDG_STATE_HOME:-${HOME:-}/.local/state}/helmctl}" \
    "${chosen:-${HOME:-}/Library/Application Support/helmctl}"; do
    for name in "${CLAUDE_PID:-}" "${CLAUDE_CODE_SESSION_ID:-}"; do
        [ -f "$state/seats/$name" ] || continue
        { read -r python && read -r code; } <"$state/seats/$name"
        # Any failure becomes 1, as 2 would block the person's prompt.
        if [ -x "$python" ] && [ -d "$code/helm_tools" ]; then
            "$python" -I "$code/helm_tools/__main__.py" hook || exit 1
        else # an update has replaced the Helm that the session joined with
            "$CLAUDE_PLUGIN_ROOT/bin/helmctl" hook || exit 1
        fi
        exit 0
    done
done
exit 0
