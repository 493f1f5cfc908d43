"""What a model is shown of a lock file or a generated file."""

import json
from pathlib import Path

import pytest

from helm_tools.git.repo import Repo
from helm_tools.review.brief import write_brief
from helm_tools.review.diffs import for_reading
from tests.review.cases import request_for, shop
from tests.support import repos

DIGEST = "0123456789abcdef" * 40
LOCKS = {
    "uv.lock": '[[package]]\nname = "{0}"\nversion = "{1}"\nhash = "{2}"\n\n',
    "yarn.lock": '{0}@^1:\n  version "{1}"\n  integrity {2}\n\n',
    "pnpm-lock.yaml": "  {0}@{1}:\n    resolution: {2}\n\n",
    "Gemfile.lock": "    {0} ({1})\n      {2}\n",
    "go.sum": "{0} {1} h1:{2}\n",
    "package-lock.json": "",
}
CODE = "".join(f"field_{number} = {number}\n" for number in range(200))


def lock(name, *packages):
    if LOCKS[name]:
        return "".join(LOCKS[name].format(*each) for each in packages)
    entries = {
        f"node_modules/{each}": {"version": version, "resolved": url} for each, version, url in packages
    }
    return json.dumps({"version": "1.0.0", "packages": entries}, indent=2)


def shown(folder, before, after):
    repos.new_repo(folder / "shop", before)
    repo = Repo(folder / "shop")
    base, head = repo.commit("HEAD"), repos.commit(repo.path, after)
    return for_reading(repo, base, head, Path("/whole.diff"), repo.diff(base, head))


@pytest.mark.parametrize("name", LOCKS)
def test_a_lock_file_is_shown_as_the_packages_that_changed(tmp_path, name):
    kept, moved = ("kept", "1.0", DIGEST), f"https://elsewhere.example/{DIGEST}"
    before = lock(name, ("gone", "1.0", DIGEST), kept, ("swapped", "3.0", DIGEST), ("up", "1.0", DIGEST))
    after = lock(name, kept, ("new", "0.1", DIGEST), ("swapped", "3.0", moved), ("up", "2.0", DIGEST))
    text = shown(tmp_path, {name: before}, {name: after, "a.py": CODE})
    assert (
        "which are in /whole.diff. It is a lock file. Packages: gone 1.0 (removed), new 0.1 (added), "
        "swapped 3.0 (same version, but its hash, source or dependencies differ), up 1.0 -> 2.0. "
        "Hosts that it did not name before: elsewhere.example.]"
    ) in text
    assert DIGEST not in text
    assert "+field_199 = 199" in text


@pytest.mark.parametrize(
    ("before", "after", "said"),
    [
        ({"a.py": "# @generated\n"}, {"a.py": f"# @generated\n{CODE}"}, "It is a generated file"),
        ({".gitattributes": "a.py linguist-generated\n"}, {"a.py": CODE}, "It is a generated file"),
        ({"b": ""}, {"a_pb2.py": CODE}, "only its own name or first lines call it generated: open it"),
        ({"a.py": "# @generated\n"}, {"a.py": "# @generated\nshort = 1\n"}, "+short = 1"),
        ({"a.py": "x = 1\n"}, {"a.py": f"# @generated\n{CODE}"}, "+field_199"),
        ({"b": ""}, {".gitattributes": "a.py linguist-generated\n", "a.py": CODE}, "+field_199"),
        ({"b": ""}, {"code.lock": CODE}, "+field_199"),
    ],
)
def test_only_what_was_generated_before_the_change_passes_for_it(tmp_path, before, after, said):
    assert said in shown(tmp_path, before, after)


def test_the_reviewer_has_the_whole_diff_a_path_away(tmp_path):
    repo = shop(tmp_path / "shop")
    repos.commit(repo.path, {"a_pb2.py": CODE})
    request = request_for(repo)
    brief = write_brief(request, request.base, tmp_path / "checkout", tmp_path)
    assert ("field_199" in brief, str(tmp_path / "whole-change.diff") in brief) == (False, True)
    assert "+field_199" in (tmp_path / "whole-change.diff").read_text()
