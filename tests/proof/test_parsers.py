"""No output, however mangled, breaks a parser; and generated reports are read back exactly."""

import json
import re
from xml.sax.saxutils import quoteattr

import msgspec
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from helm_tools.languages import c, csharp, go, java, php, python, ruby, rust
from helm_tools.languages.common.results import Sources
from helm_tools.languages.javascript import output
from helm_tools.proof.runners import RUNNERS, read_report, read_results, verbose_command
from tests.support.documents import json_values, jumbles

SOURCES = Sources(["m.py", "a.test.js", "tests/it.rs"])
# Gradle prints no results.
READERS = {runner.read: runner.summary for runner in RUNNERS if runner.read is not java.read_gradle}
OUTCOMES = ("passed", "failed", "skipped")
# For each reader: what comes first, a test's line for each outcome, and what comes last.
FORMATS = {
    python.read_unittest: (
        "",
        ("{0} (m.T.{0}) ... ok", "{0} (m.T.{0}) ... FAIL", "{0} (m.T.{0}) ... skipped 'why'"),
        "Ran {total} tests in 0.1s\n\nFAILED (failures={failed}, skipped={skipped})",
    ),
    python.read_pytest: (
        "",
        ("", "FAILED m.py::{0} - assert 0", ""),
        "== {failed} failed, {passed} passed, {skipped} skipped in 0.1s ==",
    ),
    output.read_tap: (
        "TAP version 13",
        (
            "# Subtest: {0}\nok 1 - {0}",
            "not ok 2 - {0}\n  ---\n  error: 'ok 3'\n  ...",
            "not ok 3 - {0} # TODO",
        ),
        "1..{total}",
    ),
    output.read_spec: (
        "\u25b6 group",
        ("  \u2714 {0} (1.2ms)", "  \u2716 {0} (1ms)", "  \ufe63 {0} (1ms) # SKIP"),
        "\u2139 tests {total}\n\u2716 failing tests:\n\u2716 again (1ms)",
    ),
    output.read_jest: (
        "FAIL ./a.test.js\n  group",
        ("    \u2713 {0} (1 ms)", "    \u2715 {0}", "    \u25cb skipped {0}"),
        "\nTests:       {failed} failed, {skipped} skipped, {passed} passed, {total} total",
    ),
    output.read_vitest: (
        "",
        (" \u2713 a.test.js > {0} 1ms", " \u00d7 a.test.js > {0} 2ms", " \u2193 a.test.js > {0}"),
        "      Tests  {failed} failed | {passed} passed | {skipped} skipped ({total})",
    ),
    output.read_mocha: (
        "",
        ("  \u2714 {0} (60ms)", "  1) {0}", "  - {0}"),
        "  {passed} passing (3ms)\n  {skipped} pending\n  {failed} failing",
    ),
    output.read_ava: (
        "",
        (
            "  \u2714 a \u203a {0}",
            "  \u2718 [fail]: a \u203a {0} no\n  a \u203a {0}",
            "  - [skip] a \u203a {0}",
        ),
        "  {passed} tests passed",
    ),
    ruby.read_rspec: ("", ("", "", ""), "{total} examples, {failed} failures, {skipped} pending"),
    ruby.read_minitest: (
        "",
        ("A#{0} = 0.00 s = .", "A#{0} = 0.00 s = F\n  1) Failure:\nA#{0} [a.rb:1]:", "A#{0} = 0.01 s = S"),
        "{total} runs, 1 assertions, {failed} failures, 0 errors, {skipped} skips",
    ),
    php.read_phpunit: (
        "",
        ("", "", ""),
        "Tests: {total}, Assertions: 1, Errors: {failed}, Skipped: {skipped}.",
    ),
    java.read_maven: (
        "[INFO] Tests run: 9, Failures: 0, Errors: 0, Skipped: 0, Time elapsed: 0.1 s - in A",
        ("", "", ""),
        "[ERROR] Tests run: {total}, Failures: {failed}, Errors: 0, Skipped: {skipped}",
    ),
    c.read_ctest: (
        "",
        (
            "1/3 Test #1: {0} ....   Passed    0.01 sec",
            "2/3 Test #2: {0} ....***Exception: SegFault  0.01 sec",
            "3/3 Test #3: {0} ....***Skipped   0.00 sec",
        ),
        "50% tests passed, {failed} tests failed out of {total}",
    ),
    csharp.read_dotnet: (
        "",
        ("", "", ""),
        "Failed!  - Failed:   {failed}, Passed:   {passed}, Skipped:   {skipped}, Total:   {total}",
    ),
    go.read_go: (
        '{"Package":"other","Output":"?   \\tother\\t[no test files]\\n"}',
        ("--- PASS: {0} (0.00s)", "    --- FAIL: {0} (0.01s)", "--- SKIP: {0} (0.00s)"),
        "ok  \tshop\t0.1s",
    ),
    rust.read_cargo: (
        "     Running tests/it.rs (target/debug/deps/it-1)",
        ("test {0} ... ok", "test {0} ... FAILED", "test {0} ... ignored, slow"),
        "test result: FAILED. {passed} passed; {failed} failed; {skipped} ignored; 0 measured",
    ),
}
suites = st.dictionaries(
    st.from_regex(r"test_[a-z0-9]{1,6}", fullmatch=True), st.sampled_from(OUTCOMES), min_size=1
)
each_reader = pytest.mark.parametrize("reader", READERS, ids=lambda reader: reader.__name__)


def printed(reader, tests):
    first, lines, last = FORMATS[reader]
    body = [lines[OUTCOMES.index(outcome)].format(name) for name, outcome in tests.items()]
    if reader is python.read_unittest:
        body += [f"{'=' * 70}\nFAIL: {name} (m.T.{name})" for name in tests if tests[name] == "failed"]
    numbers = {outcome: list(tests.values()).count(outcome) for outcome in OUTCOMES}
    return "\n".join([first, *body, last.format(total=len(tests), **numbers)])


@each_reader
@given(tests=suites)
def test_generated_output_is_read_back(reader, tests):
    text = printed(reader, tests)
    assert [other for other, summary in READERS.items() if summary.search(text)] == [reader]
    results = reader(text.split("\n"), SOURCES)
    assert [results.passed, results.failed, results.skipped] == [
        list(tests.values()).count(o) for o in OUTCOMES
    ]
    assert all(tests[case.name] == case.outcome for case in results.cases)


@each_reader
@given(tests=suites, random=st.randoms(use_true_random=False), noise=st.text(max_size=12))
def test_mangled_output_never_breaks_a_reader(reader, tests, random, noise):
    lines = printed(reader, tests).split("\n") * 2
    for _ in range(4):
        at = random.randrange(len(lines))
        cut = random.randint(0, len(lines[at]))
        lines[at] = random.choice(
            [lines[at][:cut], lines[at][cut:], lines[at][:cut] + noise + lines[at][cut:]]
        )
        lines.insert(random.randrange(len(lines)), lines.pop(at))
    results = reader(lines, SOURCES)
    assert min(results.passed, results.failed, results.skipped) >= 0
    assert msgspec.json.decode(msgspec.json.encode(results), type=type(results)) == results


@given(tests=suites, parameter=st.text(st.characters(categories=["L", "P", "S"])), cut=st.integers(1, 60))
def test_a_junit_report_is_read_whole_or_not_at_all(tmp_path_factory, tests, parameter, cut):
    inner = {"passed": "", "failed": "<failure message='no'/>", "skipped": "<skipped/>"}
    cases = [
        f"<testcase classname='m.T' name={quoteattr(f'{name}[{parameter}]')}>{inner[outcome]}</testcase>"
        for name, outcome in tests.items()
    ]
    text = f"<testsuites><testsuite>{''.join(cases)}</testsuite></testsuites>"
    report = tmp_path_factory.getbasetemp() / "report.xml"
    report.write_text(text)
    found = {case.id: case.outcome for case in read_report(report, SOURCES).cases}
    assert found == {f"m.py::T::{name}[{parameter}]": outcome for name, outcome in tests.items()}
    report.write_text(text[:-cut])
    assert read_report(report, SOURCES).runner == ""


COMMAND_PIECES = [
    "go test",
    "npm test",
    "jest",
    "python -m unittest",
    "cargo test",
    "phpunit",
    "mvn",
    "ruby a_test.rb",
    "npx ",
    "A=1 ",
    "--",
    "x",
]


@given(command=jumbles([*COMMAND_PIECES, *" \n;&|()'\"\\#"]), scripts=json_values(["scripts", "test"]))
def test_asking_only_ever_adds_to_a_command(tmp_path_factory, command, scripts):
    folder = tmp_path_factory.getbasetemp()
    (folder / "package.json").write_text(json.dumps(scripts))
    asked = iter(verbose_command(command, folder))
    assert all(character in asked for character in command)


LOG_PIECES = [line for first, lines, last in FORMATS.values() for line in (first, *lines, last)]
LOG_PIECES += ["a test$ ", "a test: ", "  ---", "  ...", "  location: ", "RERUN ", "\x1b[", "\r"]
LOG_PIECES += ['{"Output":"--- FAIL: T\\ud800 (0s)"}', '{"Output":"FAIL\\tp\\t0s"}']


@given(pieces=st.lists(st.tuples(st.sampled_from(LOG_PIECES), st.sampled_from([b"\n"] * 4 + [b"", b"\xff"]))))
@example(pieces=[(text, b"\n") for text in LOG_PIECES[-2:]])
def test_any_mixture_of_runners_gives_results_that_can_be_stored(tmp_path_factory, pieces):
    log = tmp_path_factory.getbasetemp() / "mixed.log"
    log.write_bytes(b"".join(re.sub(r"{\w*}", "1", text).encode() + end for text, end in pieces))
    results = read_results(log, [], SOURCES, log.parent)
    assert msgspec.json.decode(msgspec.json.encode(results), type=type(results)) == results


def test_tape_counts_its_assertions_under_their_test():
    results = output.read_tap(
        ["TAP version 13", "# sums", "ok 1 equal", "# more", "not ok 2 equal", "1..2"], SOURCES
    )
    assert [(case.stem, case.outcome) for case in results.cases] == [("sums", "passed"), ("more", "failed")]


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("python -m unittest discover -s t | tee x", "python -m unittest discover -v -s t | tee x"),
        (
            "cd a && A=1 .venv/bin/python3 -W error -m unittest",
            "cd a && A=1 .venv/bin/python3 -W error -m unittest -v",
        ),
        ("go vet && go test ./...", "go vet && go test -v -count=1 ./..."),
        ("npx vitest run src", "npx vitest run --reporter=verbose src"),
        ("npm test && echo done", "npm test -- --verbose=true && echo done"),
        ("npm test -- sums", "npm test -- sums --verbose=true"),
        ("bundle exec ruby -Itest test/a_test.rb", "bundle exec ruby -Itest test/a_test.rb -v"),
        ("./mvnw -B test; ./gradlew test", "./mvnw --fail-at-end -B test; ./gradlew --continue test"),
        ("mvn -ff test && phpunit --log-junit=own.xml && composer install", None),
        ("cd web && npm test", None),
        ("npm run test:e2e", None),
        ("echo jest; echo 'a; go test' && ./jest-like", None),
        ("vitest --reporter=dot", None),
    ],
)
def test_runners_are_asked_to_name_their_tests(tmp_path, command, expected):
    (tmp_path / "package.json").write_text(
        '{"scripts": {"test": "tsc && jest", "test:e2e": "jest && eslint"}}'
    )
    assert verbose_command(command, tmp_path) == (expected or command)
