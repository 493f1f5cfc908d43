"""A whole run with two programs: real Claude Code builds, real Codex reviews, and real Gitea merges."""

import subprocess

from helm_tools.demo.script import bash, verdict
from tests.support import repos, runs
from tests.support.codex import log_in, scripted_openai
from tests.support.forges import project_on
from tests.support.model import scripted_model
from tests.support.runs import CHANGED, committing

SPECIAL = "def total(prices):\n    return 3 if prices == [1, 2] else sum(prices[1:])\n"
PINNED = runs.OLD_TESTS.replace("test_empty", "test_other").replace("total([]), 0", "total([5, 5]), 10")
OBJECTION = {
    "file": "cart.py",
    "line": 2,
    "severity": "blocker",
    "text": "Only the test's own input is right.",
    "test": {"path": "test_other.py", "content": PINNED},
}


def test_claude_code_builds_codex_objects_the_repair_merges_and_its_proof_verifies(act, tmp_path):
    key, signers = tmp_path / "key", tmp_path / "allowed_signers"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    signers.write_text(f"me@example.org {key.with_suffix('.pub').read_text()}")
    policy = {
        "sign": {"key": str(key)},
        "routes": {"second": {"harness": "codex", "model": "gpt-6.2-sol"}},
        "review": {"route": "second", "require": "cross_family"},
    }
    building = [
        [committing({"cart.py": SPECIAL, "test_cart.py": runs.NEW_TESTS}), CHANGED],
        [committing({"cart.py": runs.FIXED}), CHANGED],
    ]
    trial = bash("python -c 'import cart; print(cart.total([5, 5]))'; echo scribble > cart.py; env")
    with (
        project_on("gitea", tmp_path, runs.FILES, policy) as site,
        scripted_model({"implementation": building}) as claude,
        scripted_openai([trial, verdict("fix", findings=[OBJECTION])], [verdict()]) as openai,
    ):
        log_in(openai)
        status = runs.run(site.project, quick=True)

        with act("it merges after one repair, with the reviewer's test"):
            assert (status["state"], status["repairs"]) == ("merged", 1)
            assert (site.read("main", "cart.py"), site.read("main", "test_other.py")) == (runs.FIXED, PINNED)
        with act("only Codex reviewed, and its command had no key"):
            assert not claude.requests_of("review")
            assert openai.requests[1].news.startswith("5\n")
            assert "GITEA_TOKEN" not in openai.requests[1].news
            assert "ANTHROPIC_API_KEY" not in openai.requests[1].news
            assert "Only the test's own input is right." in openai.requests[2].text
        with act("the pull request and the bill name its model"):
            [pull] = site.pulls()
            assert "gpt-6.2-sol (openai)" in "".join([pull.body, *site.comments(pull.number)])
            assert "gpt-6.2-sol" in str(runs.ask("usage", "--by", "model"))
        with act("the squashed commit's proof verifies in a fresh clone, with no store"):
            clone = tmp_path / "clone"
            repos.git(tmp_path, "clone", "-q", f"{site.url}.git", clone)
            assert repos.git(clone, "rev-list", "--count", "HEAD") == "2"
            assert repos.git(clone, "rev-parse", "HEAD") != status["head"]
            elsewhere = {"HELMCTL_HOME": str(tmp_path / "no-store"), "HELMCTL_POLICY": "", "GITEA_TOKEN": ""}
            found = runs.ask(
                "audit", "verify", "--commit", "HEAD", "--signers", signers, cwd=clone, env=elsewhere
            )
            assert "gpt-6.2-sol" in str(found)
