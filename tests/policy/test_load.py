import subprocess
import sys

import pytest

from helm_tools.policy.load import load_policy
from helm_tools.policy.model import ForgeHost, Limits, Policy, Route, StagePolicy, Watch
from helm_tools.shared.paths import policy_file
from tests.support.documents import faults


def load(text, suffix=".yaml"):
    policy_file().parent.mkdir(parents=True, exist_ok=True)
    policy_file().with_suffix(suffix).write_text(text)
    return load_policy()


def test_no_file_gives_the_defaults_and_loads_no_parser():
    check = (
        "import sys; from helm_tools.policy.load import Policy, load_policy;"
        "assert load_policy() == Policy();"
        "print(sorted({'yaml', 'jsonschema', 'msgspec'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", check], text=True) == "[]\n"


def test_a_file_of_comments_gives_the_defaults():
    assert load("# nothing yet\nlimits:\nroutes:\n") == Policy()


def test_a_ceiling_in_policy_yml_is_not_missed():
    assert load("merge: ask", ".yml").merge == "ask"


def test_a_policy_reads_as_it_was_meant(scratch_home):
    policy = load("""
        Limits: {usd: $5, stall-seconds: 10 min, reserve_percent: 20%, hours: 22-7, repairs: 0}
        routes:
          4.10: {model: gpt-5, base_url: "http://127.0.0.1:8317/", key_env: $SECOND_KEY, fallback: default}
        stages: {Testing: {route: 4.10, web: yes, mcp_servers: db}}
        mcp_servers: {db: {command: db-server, args: [--port, 5432], timeout: 30}}
        forges: {"Git.Example.org:3000": {kind: Gitea}}
        wrapper: docker run -v "a b:/c"
        watch: {project_dir: ~/shop}
    """)
    assert policy.limits == Limits(
        usd=5, stall_seconds=600, reserve_percent=20, hours="22:00-07:00", repairs=0
    )
    assert policy.routes == {
        "4.10": Route("gpt-5", "http://127.0.0.1:8317", "SECOND_KEY", fallback=("default",))
    }
    assert policy.stages == {"testing": StagePolicy("4.10", web=True, mcp_servers=("db",))}
    assert policy.mcp_servers == {"db": {"command": "db-server", "args": ["--port", "5432"], "timeout": 30}}
    assert policy.forges == {"git.example.org:3000": ForgeHost("gitea")}
    assert policy.wrapper == ("docker", "run", "-v", "a b:/c")
    assert policy.watch == (Watch(str(scratch_home / "shop")),)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (
            "routes: {second: }\nreview: {route: secnd}",
            'line 2, review.route: routes has no "secnd" | did you mean second?',
        ),
        ("last_attempt_route: big", "define it under routes"),
        ("routes: {a: {account: work}}", "define it under accounts"),
        ("routes: {a: {round_robin: [a, b]}}", 'routes.a.round_robin: routes has no "b"'),
        ("routes: {a: {base_url: localhost:8317}}", "is not a web address"),
        ("stages: {pr: {mcp_servers: db}}", 'mcp_servers has no "db"'),
        ("stages: {review: {web: true}}", "use one of: discovery, planning, implementation, testing, pr"),
        ("mcp_servers: {db: {args: x}}", "has neither a command nor a url"),
        ("limits: {attempts: 0}", "give at least 1"),
        ("limits: {attempts: 2.5}", "2.5 is not a whole number"),
        ("limits: {hours: 25:00-07:00}", "write it as 22:00-07:00"),
        ("forges: {git.example.org: }", "git.example.org.kind: is missing"),
        ("attempts: 2", "indent it under limits"),
    ],
)
def test_a_fault_names_its_place(text, said):
    (fault,) = faults(load, text)
    assert said in fault


@pytest.mark.parametrize("key", ["sk-" + "ant-" + "x1" * 15, "ghp_" + "aB" * 18, "f3a9" * 10, "my-own-key"])
@pytest.mark.parametrize(
    "place", ["routes: {a: {key_env: KEY}}", "forges: {h: {kind: gitea, token_env: KEY}}"]
)
def test_a_pasted_key_is_refused_and_not_repeated(place, key):
    (fault,) = faults(load, place.replace("KEY", key))
    assert "looks like the key itself" in fault
    assert key[-8:] not in fault
