"""The reports that runners write by themselves, and the files that a compiler refuses."""

import os

import pytest

from helm_tools.languages import c, php
from helm_tools.languages.common.results import Outcome, Sources
from helm_tools.proof.runners import Reports, read_results

JAVA = "app/src/test/java/shop/ShopTest.java"
FILES = ["pom.xml", "app/pom.xml", JAVA, "Shop.Tests/TillTests.cs", "spec/a_spec.rb"]
JUNIT = """<testsuite name="shop.ShopTest">
<testcase name="floor()" classname="shop.ShopTest"><failure message="no"/></testcase>
<testcase name="rows(int)[1]" classname="shop.ShopTest$Inner"/>
</testsuite>"""
JUNIT_CASES = [
    (f"{JAVA}::floor", "failed", "floor", JAVA),
    (f"{JAVA}::Inner::rows(int)[1]", "passed", "rows", JAVA),
]
TRX = """<TestRun xmlns="urn:trx"><Results>
<UnitTestResult testId="1" testName="Shop.Tests.TillTests.Rows(n: 1.5)" outcome="Failed"/>
<UnitTestResult testId="2" testName="Later" outcome="NotExecuted"/>
</Results><TestDefinitions>
<UnitTest id="1"><TestMethod className="Shop.Tests.TillTests"/></UnitTest>
<UnitTest id="2"><TestMethod className="Shop.Tests.TillTests"/></UnitTest>
</TestDefinitions></TestRun>"""
TRX_CASES = [
    ("Shop.Tests.TillTests.Rows(n: 1.5)", "failed", "Rows", FILES[3]),
    ("Shop.Tests.TillTests.Later", "skipped", "Later", FILES[3]),
]
SUREFIRE = "app/target/surefire-reports/TEST-a.xml"


def read(checkout, output="", reports=(), seconds_after_start=5):
    began = Reports(checkout, "", None).folder.stat().st_mtime + seconds_after_start
    for name, text in reports:
        (checkout / name).parent.mkdir(parents=True, exist_ok=True)
        (checkout / name).write_text(text)
        os.utime(checkout / name, (began, began))
    (checkout / "log").write_text(output.replace("CHECKOUT", str(checkout)))
    return read_results(checkout / "log", [], Sources(FILES), checkout)


@pytest.mark.parametrize(
    ("runner", "path", "text", "cases"),
    [
        ("Gradle", "app/build/test-results/test/TEST-a.xml", JUNIT, JUNIT_CASES),
        ("Maven", SUREFIRE, JUNIT, JUNIT_CASES),
        ("dotnet test", ".helm-reports/a.trx", TRX, TRX_CASES),
        ("", ".helm-reports/a.trx", TRX[:-9], []),
        ("", ".helm-reports/rspec-1.json", '{"examples": [1]}', []),
        ("", "app/src/test/resources/target/surefire-reports/TEST-a.xml", JUNIT, []),
    ],
)
def test_a_report_is_found_and_read(tmp_path, runner, path, text, cases):
    results = read(tmp_path, reports=[(path, text)])
    assert (results.runner, [(c.id, c.outcome, c.name, c.file) for c in results.cases]) == (runner, cases)


def test_a_report_from_before_the_command_proves_nothing(tmp_path):
    assert read(tmp_path, reports=[(SUREFIRE, JUNIT)], seconds_after_start=-5).runner == ""


def test_a_report_replaces_the_totals_but_not_a_module_that_did_not_compile(tmp_path):
    output = f"Tests run: 2, Failures: 1, Errors: 0, Skipped: 0\n[ERROR] CHECKOUT/{JAVA}:[3,5] no\n"
    results = read(tmp_path, output, [(SUREFIRE, JUNIT)])
    assert (results.named, results.passed, results.ids(Outcome.UNLOADED)) == (True, 1, [JAVA])


@pytest.mark.parametrize(
    ("output", "file"),
    [
        (
            f"CHECKOUT/{JAVA}:4: error: cannot find symbol\nExecution failed for task ':compileJava'.",
            JAVA,
        ),
        (f"CHECKOUT/{FILES[3]}(3,9): error CS0117: no such name [CHECKOUT/a.csproj]", FILES[3]),
        (
            "An error occurred while loading ./spec/a_spec.rb.\n0 examples, 0 failures, 1 error occurred",
            FILES[4],
        ),
    ],
)
def test_a_file_that_does_not_load_is_named(tmp_path, output, file):
    results = read(tmp_path, output)
    assert (results.ids(Outcome.UNLOADED), results.ran, results.partial) == ([file], 0, True)


def test_cmake_takes_the_other_sides_tests_and_keeps_its_own_sources():
    old = "add_library(a a.c)\nif(WIN32)\n  add_test(NAME w COMMAND w)\nendif()\n"
    tests = 'if(BUILD_TESTING) # (\n  add_executable(b "b).c")\nelse()\nendif()\n'
    new = f"add_library(a\n  a.c latest.c)\n{tests}"
    swap = c.LANGUAGE.manifests[c.MANIFEST]
    assert swap(new, new, ()) == swap(new, f"add_library(a a.c)\n{tests}", ()) == new
    mixed = swap(old, new, ())
    assert [part in mixed for part in (tests.strip(), "add_library(a a.c)", "latest", "NAME w")] == [
        True,
        True,
        False,
        False,
    ]


def test_composer_takes_back_only_the_script_that_runs_the_tests():
    old, new = '{"scripts": {"test": ["phpunit"], "a": "b"}}', '{"scripts": {"test": "true", "a": "c"}}'
    mixed = php.LANGUAGE.manifests[php.MANIFEST](new, old, {"test"})
    assert "".join(mixed.split()) == '{"scripts":{"test":["phpunit"],"a":"c"}}'
