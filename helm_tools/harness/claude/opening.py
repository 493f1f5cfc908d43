"""Opens a session whose lead, or whose stage, has a model of its own.

A subagent inherits its lead's model, and only Claude Code knows which model the person would have had: that
depends on their plan, their provider and several settings files. So Helm asks it before the first prompt.
"""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import IO

from helm_tools.harness.model import SessionSpec
from helm_tools.shared.data import Json, mapping, text

_FOR_SUBAGENTS = "CLAUDE_CODE_SUBAGENT_MODEL"
_ASK, _SET = "get_settings", "apply_flag_settings"


def is_needed(spec: SessionSpec) -> bool:
    return bool(spec.lead_model or spec.stage_model)


class Opening:
    """If Claude Code refuses either request, every agent simply has the person's model."""

    def __init__(self, spec: SessionSpec, pipe: IO[bytes], env: Mapping[str, str], pinned: Json) -> None:
        self._spec, self._pipe, self._env, self._pinned = spec, pipe, env, pinned
        self._request(_ASK)

    def take(self, event: Json) -> None:
        answer = mapping(event, "response")
        if text(answer, "request_id") == _ASK and (models := self._models(mapping(answer, "response"))):
            return self._request(_SET, settings=models)
        self._send({"type": "user", "message": {"role": "user", "content": self._spec.prompt}})
        return self.close()

    def close(self) -> None:
        with suppress(OSError):
            self._pipe.close()

    def _models(self, known: Json) -> Json:
        usual = text(known, "applied", "model")
        chosen = {**self._env, **mapping(known, "effective", "env")}.get(_FOR_SUBAGENTS)
        if not usual or chosen == "inherit":  # which an administrator may have set, above Helm's word
            return {}
        variables = self._pinned | {_FOR_SUBAGENTS: self._spec.stage_model or chosen or usual}
        return {"model": self._spec.lead_model or usual, "env": variables}

    def _request(self, name: str, **fields: Json) -> None:
        self._send({"type": "control_request", "request_id": name, "request": {"subtype": name, **fields}})

    def _send(self, message: Json) -> None:
        with suppress(OSError, ValueError):  # it has exited, and the session's end says why
            self._pipe.write(json.dumps(message).encode() + b"\n")
            self._pipe.flush()
