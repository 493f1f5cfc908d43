"""Which events start a workflow."""

import pytest

from helm_tools.forge.workflows import matches, parse

JOBS = "\njobs: {test: {runs-on: any}}\n"


@pytest.mark.parametrize(
    ("patterns", "fit", "misfit"),
    [
        (["release/*"], "release/1", "release/1/hot"),
        (["release/**"], "release/1/hot", "releases"),
        (["*.js"], "app.js", "src/app.js"),
        (["**.js"], "src/app.js", "app.json"),
        (["**/README.md"], "README.md", "NOT_README.md"),
        (["docs/**/*.md"], "docs/a.md", "src/docs/a.md"),
        (["*.jsx?"], "page.js", "page.jsa"),
        (["v[12].[0-9]+"], "v1.10", "v3.1"),
        (["*.md", "!README.md"], "a.md", "README.md"),
        (["*.md", "!README.md", "README*"], "README.md", "a.txt"),
        ([r"c\+\+/(old)/**"], "c++/(old)/a", "c/old/a"),
        (["+bad", "main"], "main", "bad"),
    ],
)
def test_filter_patterns(patterns, fit, misfit):
    assert matches(patterns, fit) and not matches(patterns, misfit)


@pytest.mark.parametrize(
    ("on", "on_push", "on_pull"),
    [
        ("on: push", True, False),
        ("'on': [push, pull_request]", True, True),
        ("\ufeffon:\r\n  pull_request:\r\n  push: ~\r\n", True, True),
        ("on: {push: {tags: ['v*']}}", False, False),
        ("on: {push: {tags-ignore: ['v*']}}", False, False),
        ("on: {push: {tags: ['v*'], branches: ['**']}}", True, False),
        ("on: {push: {branches: main}, pull_request: {branches: [main]}}", False, True),
        ("on: {push: {branches-ignore: [main]}, pull_request: {branches-ignore: [main]}}", True, False),
        ("on: {push: {paths: &own ['src/**']}, pull_request: {paths: *own}}", True, True),
        ("on: {push: {paths: ['web/**']}, pull_request: {paths-ignore: ['src/**', '**.md']}}", False, False),
        ("on: {pull_request: {paths-ignore: ['**.md']}}", False, True),
        ("on: {pull_request: {types: closed}}", False, False),
        ("on: {schedule: [{cron: '0 0 * * *'}], workflow_dispatch: , workflow_call: }", False, False),
    ],
)
def test_triggers(on, on_push, on_pull):
    workflow, files = parse("ci.yml", on + JOBS), ["src/a.py", "README.md"]
    assert workflow.readable
    assert workflow.starts_on_push("fix/it", files) == on_push
    assert workflow.starts_on_pull("opened", "main", files) == on_pull


@pytest.mark.parametrize("text", ["", "on: [", "- on", "on: push", "on: push\njobs: [a]", "\0", "[" * 2000])
def test_of_a_broken_workflow_nothing_is_known(text):
    assert not parse("ci.yml", text).readable
