"""Errors and blockers, which a person reads: the fact, the value and the next step."""

from dataclasses import dataclass


class HelmError(Exception):
    """A check said no, or Helm could not do its job."""

    exit_code = 1

    def __init__(self, message: str, next_step: str = "", *, code: str = "error") -> None:
        super().__init__(message)
        self.message = message
        self.next_step = next_step
        self.code = code


class BadInput(HelmError):
    """What the person gave is wrong, and nothing was changed."""

    exit_code = 2


class BadInputs(BadInput):
    """Several faults in one input, so that one edit can fix them all."""

    def __init__(self, errors: list[BadInput]) -> None:
        super().__init__(errors[0].message, errors[0].next_step, code=errors[0].code)
        self.errors = errors


@dataclass(frozen=True)
class Blocker:
    """A gate's reason for saying no."""

    code: str
    message: str
    next_step: str
