"""Recognises calls of `helmctl`, and tells those that only look from those that act."""

from helm_tools.guards.command import Command, read_options

_NAMES = ("helmctl", "helm_tools", "helm_tools.__main__")
_LOOKING = (
    "status",
    "logs",
    "diff",
    "receipts",
    "doctor",
    "packet draft",
    "packet check",
    "chat read",
    "chat seats",
    "claim list",
    *(f"memory {verb}" for verb in ("search", "list", "show", "inbox", "drift", "export")),
    "packs list",
    "packs show",
    "audit verify",
    "hooks status",
)


def is_helmctl(command: Command, *verbs: str) -> bool:
    """With `verbs`, such as "chat post", it must be one of them."""
    args = command.args[1:] if command.args[:1] == ["--"] else command.args
    return command.program in _NAMES and (
        not verbs or any(args[: verb.count(" ") + 1] == verb.split() for verb in verbs)
    )


def only_looks(command: Command) -> bool:
    flags = [arg for arg in command.args if arg.startswith("-")]
    if "--rehearse" in flags:  # it runs a project's set-up, hooks and suite
        return False
    asks_for_help = not command.args or flags in (["--help"], ["-h"], ["--version"])
    shows_defaults = read_options(command.args, "--dir").operands == ("defaults",)
    return is_helmctl(command, *_LOOKING) or (is_helmctl(command) and (asks_for_help or shows_defaults))
