"""A gate's reason for saying no."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Blocker:
    code: str
    message: str
    next_step: str
