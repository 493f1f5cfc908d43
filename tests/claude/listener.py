"""The least that a supervisor does: it allows every call, and briefs each stage."""

import threading


def decision(verdict, **fields):
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": verdict, **fields}}


class Recorder:
    def __init__(self, on_hook=lambda event: None):
        self.on_hook = on_hook
        self.events, self.activities, self.usage = [], [], []
        self.threads = set()
        self.reason = None

    def hook(self, event):
        self.threads.add(threading.current_thread())
        self.events.append(event)
        if own := self.on_hook(event):
            return own
        if event["hook_event_name"] != "PreToolUse":
            return {}
        if event["tool_name"] != "Agent":
            return decision("allow")
        call = event["tool_input"]
        brief = f"Helm stage: {call['subagent_type'].removeprefix('helm:')}\nWorktree: {event['cwd']}\n"
        return decision("allow", updatedInput=call | {"prompt": brief})

    def activity(self, text):
        self.activities.append(text)

    def spent(self, usage):
        self.usage.append(usage)

    def stop_reason(self):
        return self.reason

    def named(self, name, tool=None):
        return [e for e in self.events if e["hook_event_name"] == name and tool in (None, e.get("tool_name"))]

    def total(self, field):
        return sum(getattr(usage, field) for usage in self.usage)
