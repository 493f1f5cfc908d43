"""Which shell commands an agent may run. These rules steer a careless model; they are no sandbox."""

import os
from collections.abc import Iterable
from pathlib import Path

from helm_tools.guards.bounds import Bounds, real, real_but_last, removal_refusal, shell_write_refusal
from helm_tools.guards.command import Command, read_options
from helm_tools.guards.git_rules import git_refusal, read_git
from helm_tools.guards.helmctl_calls import is_helmctl, only_looks
from helm_tools.guards.shell import commands_in

OUTLIVES = (
    "That would go on after your stage has ended. Run it in the foreground with a long enough timeout. "
    "For a server, use one command: `SERVER & pid=$!; TESTS; kill $pid`."
)
_FORGE_LOOKING = {"view", "list", "ls", "diff", "checks", "status", "search", "help", "version", "download"}
_EDITS_EACH_OPERAND = ("tee", "touch", "mkdir", "truncate", "chmod", "chown")
_EDITS_LAST_OPERAND = ("cp", "mv", "install", "rsync", "ln")
_REMOVES = ("rm", "rmdir", "unlink", "shred")


def shell_refusal(script: str, cwd: Path, bounds: Bounds) -> str | None:
    commands = commands_in(script, cwd, {"HOME": os.path.expanduser("~"), "TMPDIR": str(bounds.temp_dir)})
    # A mangled message comes first: a command in its backticks was never meant to run.
    rules = (_mangles_a_message, _git, _forge, _authority, _processes, _writes, _removals)
    return _first(rule(command, bounds) for rule in rules for command in commands)


def _first(refusals: Iterable[str | None]) -> str | None:
    return next(filter(None, refusals), None)


def _mangles_a_message(command: Command, bounds: Bounds) -> str | None:
    if is_helmctl(command, "chat post"):
        safe, words = "helmctl chat post --to SEAT -", list(command.words)
    elif command.program == "git" and (call := read_git(command)).verb == "commit":
        messages = tuple(filter(None, call.options.values("-m", "--message")))
        safe, words = "git commit -F -", [word for word in command.words if word.text.endswith(messages)]
    else:
        return None
    if accident := _first(word.accident for word in (*words, command.stdin) if word):
        return (
            f"The shell would run or expand {accident:.80} in that message, and so change it. Put the "
            f"message in single quotes, or use this form:\n{safe} <<'EOF'\nyour message\nEOF"
        )
    return None


def _git(command: Command, bounds: Bounds) -> str | None:
    return git_refusal(command, bounds) if command.program == "git" else None


def _forge(command: Command, bounds: Bounds) -> str | None:
    if command.program not in ("gh", "tea", "glab"):
        return None
    options = read_options(command.args, "-R --repo -X --method -f -F -H -q --jq")
    if options.operands[:1] == ("api",):
        default = "POST" if options.has("-f", "-F", "--field", "--raw-field", "--input") else "GET"
        looks = [default, *options.values("-X", "--method")][-1].upper() == "GET"
    else:
        looks = (
            not options.operands or options.has("--help") or bool(_FORGE_LOOKING & {*options.operands[:2]})
        )
    if looks:
        return None
    return (
        "Only Helm acts on the forge: it opens the pull request, and merges after proof and review. "
        "Commit your work, and put what it should know in your final message."
    )


def _authority(command: Command, bounds: Bounds) -> str | None:
    """Any command not known to be harmless is refused, so that a new one starts out as the person's."""
    if not is_helmctl(command) or only_looks(command):
        return None
    if is_helmctl(command, "chat", "claim", "prove", "demo"):
        hides_sender = any(name.startswith("HELMCTL_") for name in command.env)
        return (
            "Run helmctl with Helm's variables as they are: they say who you are." if hides_sender else None
        )
    return (
        f"`helmctl {command.args[0]:.40}` carries a person's authority, so a run may not use it. "
        "If you need their decision, end with `## Question` and `Kind: authority`."
    )


def _processes(command: Command, bounds: Bounds) -> str | None:
    if command.program in ("pkill", "killall") and "-P" not in command.args:
        return "That also ends the person's processes of that name. Use `kill` on an id that you started."
    schedules = command.program in ("at", "crontab", "systemd-run") and command.args != ["-l"]
    return OUTLIVES if schedules else None


def _writes(command: Command, bounds: Bounds) -> str | None:
    paths = filter(None, map(command.path, [*command.outputs, *_edited_by(command)]))
    # /dev/stdout is a link to whatever this process writes to, which is not what the command would get.
    files = (path for path in paths if not os.path.normpath(path).startswith("/dev/"))
    resolve = real_but_last if command.program in ("ln", "mv") else real
    return _first(shell_write_refusal(resolve(path), bounds) for path in files)


def _edited_by(command: Command) -> list[str]:
    program = command.program
    if program in _EDITS_EACH_OPERAND:
        operands = read_options(command.args, "-s -r -d -t -m").operands
        return list(operands[1:] if program in ("chmod", "chown") and len(operands) > 1 else operands)
    if program in _EDITS_LAST_OPERAND:
        return _destinations(command)
    if program in ("sed", "perl"):
        options = read_options(command.args, "-e -f --expression --file")
        has_script = options.has("-e", "-f", "--expression", "--file")
        operands = tuple(filter(None, options.operands))  # macOS has `sed -i ''`
        return list(operands[0 if has_script else 1 :]) if options.has("-i", "--in-place") else []
    if program == "dd":
        return [arg.removeprefix("of=") for arg in command.args if arg.startswith("of=")]
    return []


def _destinations(command: Command) -> list[str]:
    options = read_options(command.args, "--exclude" if command.program == "rsync" else "-t -m")
    names = [*options.operands, *options.values("-t", "--target-directory")]
    if len(names) < 2:
        return []
    *sources, last = names
    folder = command.path(last)
    if command.program != "ln" and folder and os.path.isdir(folder):
        return [os.path.join(last, os.path.basename(name)) for name in sources]
    return [last]


def _removals(command: Command, bounds: Bounds) -> str | None:
    operands = read_options(command.args).operands
    names = operands if command.program in _REMOVES else operands[:-1] if command.program == "mv" else ()
    paths = [(name, path) for name in names if name and (path := command.path(name))]
    resolved = (real(path) if name.endswith("/") else real_but_last(path) for name, path in paths)
    return _first(removal_refusal(path, bounds) for path in resolved)
