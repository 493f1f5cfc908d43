"""A pnpm monorepo at work: a slow suite, a protected target that moves, and managed settings."""

import json
import os
import shutil
import subprocess

import pytest

from helm_tools.demo.script import bash
from helm_tools.languages.common.results import Sources
from helm_tools.proof.runners import read_results
from helm_tools.shared.paths import plugin_root
from tests.harness.setting import wrapped, write_json
from tests.projects import person
from tests.support import repos, runs
from tests.support.forges import project_on
from tests.support.model import scripted_model
from tests.support.programs import TOOLS, require
from tests.support.runs import CHANGED, committing

MANAGED = {"disableSideloadFlags": True, "permissions": {"deny": ["WebFetch"]}}
QUICK = "pnpm --filter @shop/cart test"
HEAD = 'import assert from "node:assert";\nimport test from "node:test";\n'


def manifest(name, **more):
    usual = {"name": f"@shop/{name}", "version": "1.0.0", "type": "module", "main": "index.js"}
    return json.dumps(usual | {"scripts": {"test": "node --test"}} | more) + "\n"


def cart(expression, *cases):
    checks = [
        f'test("{given}", () => assert.equal(total({given}), "{wanted}"));\n' for given, wanted in cases
    ]
    return {
        "packages/cart/index.js": 'import { show } from "@shop/money";\n'
        f"export const total = (prices) => show({expression});\n",
        "packages/cart/cart.test.js": HEAD + 'import { total } from "./index.js";\n' + "".join(checks),
    }


CASES = [("[1]", "1 EUR"), ("[1, 2]", "3 EUR"), ("[]", "0 EUR")]
FILES = {
    "package.json": json.dumps({"private": True, "scripts": {"test": "pnpm --recursive test"}}),
    "pnpm-workspace.yaml": "packages: [packages/*]\nupdateNotifier: false\noffline: true\n",
    ".gitignore": "node_modules/\n",
    ".github/workflows/ci.yml": "on: pull_request\n",
    ".helmctl.yaml": f"quick_test_command: {QUICK}\nfull_suite: checks\n",
    "packages/money/package.json": manifest("money"),
    "packages/money/index.js": "export const show = (amount) => `${amount} EUR`;\n",
    "packages/cart/package.json": manifest("cart", dependencies={"@shop/money": "workspace:*"}),
    **cart("prices[0]", CASES[0]),
    "packages/browser/package.json": manifest("browser"),
    "packages/browser/slow.test.js": HEAD
    + 'test("slow", () => new Promise((end) => setTimeout(end, 36e5)));\n',
}
SUM = committing(cart("prices.reduce((a, b) => a + b)", *CASES[:2]))
EMPTY = committing(cart("prices.reduce((a, b) => a + b, 0)", *CASES))


@pytest.fixture
def pnpm(monkeypatch):
    person.put_on_path(monkeypatch, TOOLS / "node/node_modules/.bin")
    return require("pnpm")


@pytest.fixture
def site(tmp_path, monkeypatch, scratch_home, pnpm):
    repos.write(tmp_path / "locking", FILES)
    subprocess.run([pnpm, "install", "--lockfile-only"], cwd=tmp_path / "locking", check=True)
    lock = {"pnpm-lock.yaml": (tmp_path / "locking/pnpm-lock.yaml").read_text()}
    # Helm reads the copy of the organisation's settings. Claude Code, with no login here, gets a flag.
    write_json(scratch_home / ".claude/remote-settings.json", MANAGED)
    line = f"""exec "$claude" --managed-settings '{json.dumps(MANAGED)}' "$@" """
    monkeypatch.setenv("HELMCTL_CLAUDE", wrapped(tmp_path, line)["HELMCTL_CLAUDE"])
    with project_on("github", tmp_path, FILES | lock) as made:
        made.protect("main", ["full-suite"], up_to_date=True)
        yield made


def install_plugin(folder):
    for part in (".claude-plugin", "agents", "hooks", "skills"):
        shutil.copytree(plugin_root() / part, folder / part)
    for words in (["marketplace", "add", folder], ["install", "helm@helm"]):
        subprocess.run([os.environ["HELMCTL_CLAUDE"], "plugin", *words], check=True, capture_output=True)


def waits_for_checks(run, *, beyond=None):
    def waiting():
        status = runs.status(run)
        assert status["state"] != "escalated", runs.all_logs()
        return status["state"] == "waiting" and status["head"] != beyond and status["head"]

    return runs.until(waiting, seconds=400)


@pytest.mark.timeout(900)
def test_from_a_sentence_to_a_merge_behind_required_checks(site, tmp_path):
    checkout = site.project
    person.types(checkout, "defaults", "set", "merge", "when_clean")
    script = {"implementation": [[SUM, bash(QUICK), CHANGED], [EMPTY, CHANGED]]}

    with scripted_model(script) as model:
        refused = person.asks_for(checkout, "Add up all the prices in the cart", code=1)
        assert "disableSideloadFlags" in refused.stderr
        assert "claude plugin install" in refused.stderr
        assert not model.requests
        install_plugin(tmp_path / "plugin")

        run = person.run_id(person.asks_for(checkout, "Add up all the prices in the cart", "--detach"))
        first = waits_for_checks(run)
        assert "# pass 2" in model.requests_of("implementation")[2].news.replace("ℹ", "#")  # noqa: RUF001
        screen = person.types(checkout, "status", run).stdout
        assert "required checks have not reported: full-suite" in screen
        assert f"Only `{QUICK}` ran here" in screen
        moved = site.push("main", {"packages/money/README.md": "Amounts.\n"})
        person.types(checkout, "revise", run, "Also handle the empty cart", "--detach")
        last = waits_for_checks(run, beyond=first)
        while not (site.repository.contains(last, moved) and "a + b, 0" in cart_at(checkout, last)):
            last = waits_for_checks(run, beyond=last)
        assert site.tip("main") == moved
        site.set_check(last, "full-suite", "green")
        person.types(checkout, "wait", run)

    status, [pull] = runs.status(run), site.pulls()
    assert (status["state"], status["repairs"], status["head"]) == ("merged", 0, last)
    assert (status["proof"]["evidence"], status["proof"]["flags"]) == ("red_to_green", [])
    assert {receipt["command"] for receipt in status["proof"]["receipts"]} == {QUICK}
    assert f"Only `{QUICK}` ran here. `pnpm test` is left to the forge's checks." in pull.body
    assert "green on this commit: `full-suite`." in pull.body
    assert f"Helm ran `{QUICK}` itself" in model.requests_of("review")[0].text
    assert "a + b, 0" in site.read("main", "packages/cart/index.js")
    assert person.types(checkout, "open", run).stdout.strip() == f"{site.url}/pull/{pull.number}"
    assert not (checkout / "node_modules").exists()


def test_each_package_s_tests_are_read_apart(tmp_path, pnpm):
    files = {"pnpm-workspace.yaml": FILES["pnpm-workspace.yaml"], "package.json": "{}"}
    for name, amount in (("a", 1), ("b", 2)):
        files[f"packages/{name}/package.json"] = manifest(name)
        files[f"packages/{name}/it.test.js"] = HEAD + f'test("is: one", () => assert.equal({amount}, 1));\n'
    repos.write(tmp_path, files)
    with (tmp_path / "log").open("w") as log:
        subprocess.run([pnpm, "--recursive", "--no-bail", "test"], cwd=tmp_path, stdout=log)

    results = read_results(tmp_path / "log", [], Sources(files), tmp_path)

    outcomes = {case.id: case.failed for case in results.cases}
    assert outcomes == {"packages/a > is: one": False, "packages/b > is: one": True}


def cart_at(checkout, commit):
    return repos.git(checkout, "show", f"{commit}:packages/cart/index.js")
