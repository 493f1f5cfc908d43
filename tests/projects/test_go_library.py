"""A small Go library with no CI."""

import pytest

from helm_tools.demo.script import bash
from tests.projects import person
from tests.support import runs
from tests.support.model import scripted_model
from tests.support.programs import TOOLS, require
from tests.support.runs import CHANGED, committing


def source(expression):
    return f'package slug\n\nimport "strings"\n\nfunc Make(s string) string {{\n\treturn {expression}\n}}\n'


def checks(count):
    cases = [("Lower", "A", "a"), ("Spaces", "a b", "a-b"), ("Trim", " a ", "a")]
    return 'package slug\n\nimport "testing"\n' + "".join(
        f'\nfunc Test{name}(t *testing.T) {{\n\tif Make("{given}") != "{wanted}" {{\n\t\tt.Fail()\n\t}}\n}}\n'
        for name, given, wanted in cases[:count]
    )


def step(inner, count):
    return committing(
        {"slug.go": source(f'strings.ReplaceAll({inner}, " ", "-")'), "slug_test.go": checks(count)}
    )


FILES = {
    "go.mod": "module example.org/slug\n\ngo 1.22\n",
    "slug.go": source("strings.ToLower(s)"),
    "slug_test.go": checks(1),
}
SPACES = step("strings.ToLower(s)", 2)
TRIM = step("strings.TrimSpace(strings.ToLower(s))", 3)


@pytest.mark.timeout(900)
def test_from_a_sentence_to_a_merge_with_a_follow_up(tmp_path, monkeypatch):
    require("go")
    monkeypatch.setenv("GOCACHE", str(TOOLS / "go-cache"))  # compiling the standard library is slow
    monkeypatch.setenv("CGO_ENABLED", "0")
    checkout = runs.project(tmp_path, FILES)

    with scripted_model(
        {"implementation": [[SPACES, bash("go test ./..."), CHANGED], [TRIM, CHANGED]]}
    ) as model:
        started = person.asks_for(checkout, "Turn spaces into dashes")
        run = person.run_id(started)
        assert "stops for your approval" in started.stdout
        assert "example.org/slug" in model.requests_of("implementation")[2].news
        assert person.types(checkout, "status").stdout.startswith("Needs you (1)")
        person.types(checkout, "revise", run, "Also trim the ends")
        assert "strings.TrimSpace" in person.types(checkout, "diff", run).stdout
        pull = person.types(checkout, "open", run).stdout
        person.types(checkout, "approve", run)

    status = runs.status(run)
    assert (status["state"], status["repairs"], status["proof"]["flags"]) == ("merged", 0, [])
    assert "TestTrim" in pull
    assert pull.count("### Proof of") == 1
    assert "Also trim the ends" in model.requests_of("review")[-1].text
    assert "TrimSpace" in runs.on_target(checkout, "slug.go")
    assert person.types(checkout, "status").stdout.startswith("Merged (1, $")
