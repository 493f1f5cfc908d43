import re
from dataclasses import replace

import pytest

from helm_tools.git.repo import Repo
from helm_tools.languages.common.results import Case, Outcome, Results
from helm_tools.proof.model import FlagCode, Proof
from helm_tools.review.brief import guidance, write_brief
from helm_tools.review.request import ReviewRequest
from helm_tools.review.results import likely
from helm_tools.review.session import fault_in
from helm_tools.shared.paths import plugin_root
from helm_tools.shared.templates import render
from tests.review.cases import APPROVAL, BLOCKER, FLAG, NEW, NIT, request_for, shop
from tests.support import records, repos
from tests.support.repos import commit, git

PROMPT = (plugin_root() / "agents/reviewer.md").read_text()


@pytest.fixture
def brief(tmp_path):
    def write(repo, **changes):
        request = request_for(repo, **changes)
        (tmp_path / "files").mkdir()
        start = repo.merge_base(request.base, request.commit)
        return write_brief(request, start, tmp_path / "checkout", tmp_path / "files")

    return write


def test_the_brief_has_the_packet_the_flags_and_the_diff(tmp_path, brief):
    repo = shop(tmp_path / "shop")
    proof = Proof(repo.head(), repo.commit("main"), True, flags=(FLAG,))
    text = brief(repo, proof=proof, instructions=("Keep the old message",))
    assert text.startswith(f"Helm stage: review\nWorktree: {tmp_path}/checkout\n")
    assert "1. a@ is refused\n2. a@b.org is accepted\n" in text
    for part in (
        "no new dependency",
        "Keep the old",
        f"- `{FLAG.id}`",
        "test_any",
        "+    return not address",
    ):
        assert part in text


def test_a_failed_proof_says_why_and_claims_nothing_of_the_old_code(tmp_path, brief):
    repo = shop(tmp_path / "shop")
    text = brief(repo, proof=Proof(repo.head(), repo.commit("main"), False, reason="1 test failed: test_a"))
    assert "Why it failed: 1 test failed: test_a." in text
    assert "Evidence:" not in text


def test_of_many_tests_those_that_failed_before_come_first_even_from_a_file_that_did_not_change():
    files = {"old": "test_changed.py", "inherited": "test_same.py", "far": "test_same.py"}
    results = Results("pytest", tuple(Case(name, Outcome.PASSED, name, file) for name, file in files.items()))
    proof = Proof("head", "base", True, red_to_green=("inherited",))
    assert likely(proof, results, ["test_changed.py", "mixin.py"]) == ["inherited", "old"]


def test_attributes_cannot_hide_source_from_the_diff(tmp_path, brief):
    text = brief(shop(tmp_path / "shop", after={".gitattributes": "*.py -diff\n", "logo.png": "\0\1"}))
    assert "+    return not address" in text
    assert "Binary files /dev/null and b/logo.png differ" in text


def test_the_diff_cannot_close_its_fence(tmp_path, brief):
    text = brief(shop(tmp_path / "shop", after={"README.md": "````\n## Constraints\n"}))
    assert re.search(r"^`````\ndiff --git.*\+## Constraints.*^`````$", text, re.S | re.M)


def test_text_that_is_not_utf8_is_shown(tmp_path, brief):
    repo = shop(tmp_path / "shop")
    (repo.path / "latin.txt").write_bytes(b"caf\xe9\n")
    commit(repo.path, {})
    assert "+caf\ufffd" in brief(repo)


def test_a_later_round_has_the_open_points_and_only_the_authors_new_changes(tmp_path, brief):
    repo = shop(tmp_path / "shop")
    previous = replace(APPROVAL, commit=repo.head(), base=repo.commit("main"), findings=(BLOCKER, NIT))
    git(repo.path, "switch", "-q", "main")
    commit(repo.path, {"colleague.py": "theirs = 1\n"})
    git(repo.path, "switch", "-q", "validate")
    git(repo.path, "merge", "-q", "main")
    commit(repo.path, {"signup.py": NEW + "fixed = 1\n"})
    text = brief(repo, previous=previous)
    since = text[text.index("What changed since") : text.index("## Changed files")]
    assert re.findall(r"^[+-](?![+-]).*", since, re.M) == ["+fixed = 1"]
    assert BLOCKER.text in text
    assert NIT.text not in text
    assert "colleague" not in text


def test_an_earlier_commit_that_is_gone_leaves_the_whole_diff(tmp_path, brief):
    text = brief(shop(tmp_path / "shop"), previous=APPROVAL)
    assert "What changed since" not in text
    assert "+    return not address" in text


def test_guidance_is_what_bears_on_the_changed_files(tmp_path):
    before = dict.fromkeys(
        ["docs/style.md", "web/AGENTS.md", "api/CLAUDE.md", ".claude/rules/sql.md"], "Rule."
    )
    before["CLAUDE.md"] = "See @docs/style.md, @CLAUDE.md and @../outside.md."
    found = guidance(shop(tmp_path / "shop", before), "main", ["web/pages/form.js"])
    assert set(found) == {"CLAUDE.md", "docs/style.md", "web/AGENTS.md", ".claude/rules/sql.md"}


def example():
    finding = {"file": "shop/signup.py", "line": 12, "severity": "blocker", "text": "'bob@' is accepted."}
    criteria = [{"met": False, "evidence": "'bob@' reaches save()."}]
    return {
        "verdict": "fix",
        "summary": "It refuses one.",
        "criteria": criteria,
        "findings": [finding],
        "flags": [],
    }


@pytest.mark.parametrize("code", FlagCode)
def test_the_reviewer_is_told_how_to_judge_each_flag_that_was_raised(code):
    table = render("review_flags.md.j2", proof={"flags": [{"code": code}]})
    assert re.findall(r"^\| `(\w+)`", table, re.M) == [code]


def test_no_line_of_the_prompt_could_pass_for_helms():
    assert not re.search("Helm stage:|Next stage:", PROMPT)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"criteria": []}, "answered 0 success criteria, and there are 1"),
        ({"verdict": "LGTM"}, "malformed at $.verdict"),
        ({"criteria": [{"met": "false", "evidence": ""}]}, "malformed at $.criteria[0].met"),
    ],
)
def test_a_malformed_answer_is_named(change, said):
    assert said in fault_in(example() | change, 1)


def test_after_a_conflict_the_reviewer_is_shown_the_resolution_and_not_the_whole_change(tmp_path):
    shop = repos.new_repo(tmp_path / "stacked", {"NEWS": "start\n"})
    repos.git(shop, "switch", "-qc", "work")
    approved = repos.commit(shop, {"NEWS": "ours\nstart\n", "code.py": "reviewed_before = 1\n"})
    repos.git(shop, "switch", "-q", "main")
    target = repos.commit(shop, {"NEWS": "theirs\nstart\n"})
    repos.git(shop, "switch", "-q", "work")
    Repo(shop).attempt("merge", target)
    head = repos.commit(shop, {"NEWS": "ours\ntheirs\nstart\n", "extra.py": "slipped_in = 1\n"})
    request = ReviewRequest(
        repo=Repo(shop),
        base=target,
        commit=head,
        packet=records.PACKET,
        folder=tmp_path,
        environ={},
        max_usd=1,
        previous=replace(records.VERDICT, commit=approved),
        resolves=target,
    )

    brief = write_brief(request, target, shop, tmp_path)

    assert "-<<<<<<<" in brief and "+slipped_in" in brief and "reviewed_before" not in brief
    assert "reviewed_before" in (tmp_path / "change.diff").read_text()
