"""The demo's project, which has a real bug, and the script in which a model fixes it."""

import shlex
import sys
from pathlib import Path

from helm_tools.demo.script import Script, bash, say, verdict, write
from helm_tools.git.repo import Repo
from helm_tools.packet.model import Packet

TEST_COMMAND = f"{shlex.quote(sys.executable)} -m unittest"
_SIGNUP = '''\
def check_email(address):
    """Return None, or the message that the form shows."""
    name, at, domain = address.strip().partition("@")
    if not name or not at:
        return "Enter an address such as name@example.org"
{rule}    return None
'''
_RULE = """\
    if {test}:
        return "The address needs a domain after the @"
"""
_TESTS = """\
import unittest

from signup import check_email


class CheckEmail(unittest.TestCase):
    def test_accepts_an_ordinary_address(self):
        self.assertIsNone(check_email("name@example.org"))

    def test_refuses_text_without_an_at(self):
        self.assertIsNotNone(check_email("name"))
"""
_NEW_TEST = """
    def test_refuses_a_missing_domain(self):
        self.assertEqual(check_email("a@"), "The address needs a domain after the @")
"""


def make_checkout(project: Path, files: dict[str, str], subject: str) -> Path:
    """With one commit, beside the bare repository that is its origin."""
    origin = project.with_suffix(".git")
    project.mkdir()
    for name, text in (files | {".gitignore": "__pycache__/\n"}).items():
        (project / name).write_text(text)
    repo = Repo(project)
    repo.git("init", "--quiet", "--initial-branch=main")
    repo.git("add", "-A")
    repo.git("commit", "--quiet", "-m", subject)
    repo.git("clone", "--quiet", "--bare", ".", str(origin))
    repo.git("remote", "add", "origin", str(origin))
    return project


def make_project(folder: Path) -> Packet:
    files = {"signup.py": _SIGNUP.format(rule=""), "test_signup.py": _TESTS}
    project = make_checkout(folder / "shop", files, "Add the signup form")
    return Packet(
        task="Reject email addresses without a domain in the signup form",
        project_dir=str(project),
        success_criteria=("a@ is refused with a message",),
        constraints=("no new dependency",),
        branch_name="validate-email",
        test_command=TEST_COMMAND,
        pr_target="main",
    )


def _with_rule(test: str) -> str:
    return _SIGNUP.format(rule=_RULE.format(test=test))


SCRIPT: Script = {
    "discovery": [
        [
            bash("git grep -n check_email"),
            say(
                "## Summary\n`check_email` never looks at the domain, so `a@` passes.\n\n"
                "## Relevant files\n- signup.py\n- test_signup.py\n\n## Risks\nNone found."
            ),
        ]
    ],
    "planning": [
        [say("## Steps\n1. Refuse an empty domain.\n2. Test it.\n\n## Verification\nRun the suite.")]
    ],
    "implementation": [
        [
            write("signup.py", _with_rule("domain is None")),  # wrong: `partition` gives "", never None
            write("test_signup.py", _TESTS + _NEW_TEST),
            bash("git commit -qam 'Refuse addresses without a domain'"),
            say("## Changes\n`check_email` refuses a missing domain, with a test."),
        ]
    ],
    "testing": [
        [say("## Result\nAll tests pass.")],  # it ran nothing
        [
            write("signup.py", _with_rule("not domain")),
            bash("git commit -qam 'Treat an empty domain as missing'"),
            say("## Result\nThe check compared the domain with None, but it is an empty string. Fixed."),
        ],
    ],
    "pr": [
        [say("# Reject email addresses without a domain\n\n`a@` passed the form. It now gets a message.")]
    ],
    "review": [[verdict(summary="The empty domain is refused, and a test shows it.")]],
}
