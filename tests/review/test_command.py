import pytest

from helm_tools.demo.model import ScriptedModel
from helm_tools.demo.script import http_error, say, verdict
from tests.review.cases import NEW, OLD, shop
from tests.support import runs
from tests.support.forges import project_on
from tests.support.model import scripted_model
from tests.support.programs import helmctl
from tests.support.repos import commit, git

BLOCKER = {"file": "signup.py", "line": 2, "severity": "blocker", "text": "bob@ is accepted"}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HELMCTL_POLICY", str(tmp_path / "policy.yaml"))
    runs.set_policy()
    return shop(tmp_path / "shop").path


def error_of(*args, code=1):
    return runs.ask("review", *args, code=code)["errors"][0]


def test_prose_is_retried_and_a_clean_approval_exits_0(folder):
    with scripted_model({"review": [[say("Looks good.")], [verdict()]]}) as model:
        done = helmctl(
            "review", "--task", "Refuse a@", "--criterion", "one", "--criterion", "two", cwd=folder
        )
    assert done.returncode == 0, done.stderr
    assert ": approved" in done.stdout
    assert "2. **Met:** two" in done.stdout
    assert "trying again" in done.stderr
    assert "Refuse a@" in model.requests_of("review")[-1].text
    assert (git(folder, "status", "--porcelain"), git(folder, "branch", "--show-current")) == ("", "validate")


def test_with_no_verdict_after_every_try_it_says_so(folder):
    runs.set_policy(limits={"attempts": 1})
    with scripted_model({"review": [[say("Looks good.")]]}):
        assert error_of("--dir", folder)["code"] == "no_verdict"


def test_a_bad_key_is_not_retried(folder, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_MAX_RETRIES", "0")
    with scripted_model({"review": [[http_error(401)]]}) as model:
        assert error_of("--dir", folder)["code"] == "auth"
    assert {request.visit for request in model.requests_of("review")} == {0}


def test_the_days_budget_stops_a_review_and_the_next_one(folder):
    runs.set_policy(limits={"daily_usd": 1})
    with scripted_model({"review": [[say("Hm.")]]}, input_tokens=900_000) as model:
        assert error_of("--dir", folder)["code"] == "budget"
        asked = len(model.requests)
        assert "daily_usd" in error_of("--dir", folder)["message"]
    assert len(model.requests) == asked
    assert {request.visit for request in model.requests_of("review")} == {0}


def test_the_policys_route_is_used_and_its_family_is_judged_by_what_served(folder, monkeypatch):
    monkeypatch.setenv("SECOND_KEY", "second")
    with ScriptedModel(model="claude-haiku-4-5") as second:
        route = {"model": "gpt-5", "base_url": second.url, "key_env": "SECOND_KEY"}
        runs.set_policy(routes={"second": route}, review={"route": "second", "require": "cross_family"})
        result = runs.ask("review", "--dir", folder, "--written-by", "claude-opus-4-1", code=1)
    assert result["verdict"]["verdict"] == "approve"
    assert [blocker["code"] for blocker in result["blockers"]] == ["same_family"]


def test_a_failed_proof_costs_no_review(folder):
    with scripted_model() as model:
        result = runs.ask("review", "--dir", folder, "--test-command", "grep -q True signup.py", code=1)
    assert [blocker["code"] for blocker in result["blockers"]] == ["proof_failed"]
    assert model.requests == []


def test_a_flag_of_the_proof_must_be_answered(folder):
    with scripted_model() as model:
        result = runs.ask("review", "--dir", folder, "--test-command", "test -f signup.py", code=1)
    assert [blocker["code"] for blocker in result["blockers"]] == ["flag_open"]
    assert result["proof"]["flags"][0]["id"] in model.requests_of("review")[0].text


def test_a_pull_request_is_fetched_and_gets_a_comment_only_when_asked(tmp_path):
    script = {"review": [[verdict("fix", findings=[BLOCKER])]]}
    with project_on("github", tmp_path, {"signup.py": OLD}) as site, scripted_model(script) as model:
        head = site.push("validate", {"signup.py": NEW})
        pull = site.forge().open_pull("validate", "main", "Validate addresses", "Trust me.")
        result = runs.ask("review", pull.url, "--dir", site.project, code=1)
        assert (result["verdict"]["commit"], result["posted"]) == (head, None)
        assert "Validate addresses" in model.requests_of("review")[0].text
        assert not site.comments(pull.number)

        git(site.project, "branch", "validate", head)
        assert runs.ask("review", "validate", "--post", "--dir", site.project, code=1)["posted"] == pull.url
        assert [BLOCKER["text"] in text for text in site.comments(pull.number)] == [True]

        git(site.project, "switch", "-q", "validate")
        commit(site.project, {"unpushed.py": ""})
        assert "push first" in error_of("--post", "--dir", site.project, code=2)["next_step"]
        assert "no pull request 99" in error_of("99", "--dir", site.project, code=2)["message"]
        elsewhere = pull.url.replace("/pull/", "-other/pull/")
        assert "not a pull request of" in error_of(elsewhere, "--dir", site.project, code=2)["message"]


@pytest.mark.parametrize(
    ("args", "said"),
    [
        (["nowhere"], "no commit or branch 'nowhere'"),
        (["--base", "nowhere"], "--base"),
        (["main"], "no change"),
        (["12"], "no pull requests"),
        (["--criterion", " "], "--criterion is empty"),
    ],
)
def test_bad_input_is_refused_before_any_spend(folder, args, said):
    assert said in error_of(*args, "--dir", folder, code=2)["message"]
