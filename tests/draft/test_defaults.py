import json
from dataclasses import replace

import pytest

from helm_tools.draft.defaults import (
    forget,
    narrowed_by_repository,
    project_defaults,
    remember,
    remembered,
)
from helm_tools.draft.packet import draft_packet
from helm_tools.packet.model import Budget, Packet
from helm_tools.shared.errors import BadInput
from tests.support.documents import faults
from tests.support.programs import helmctl
from tests.support.repos import commit, git

PACKET = Packet("Fix it", "/srv/shop", ("fixed",), (), "fix", "make test", "main")


def publish(shop, text):
    head = commit(shop.path, {".helmctl.yaml": text})
    git(shop.path, "push", "-q", "origin", "main")
    return head


def test_the_persons_choice_holds_from_any_worktree_until_it_is_unset(shop, tmp_path):
    assert not draft_packet("Fix it", shop.path).merge_chosen
    git(shop.path, "worktree", "add", "-q", tmp_path / "second")
    assert helmctl("defaults", "--dir", tmp_path / "second", "set", "merge", "When-Clean").returncode == 0
    draft = draft_packet("Fix it", shop.path)
    assert (draft.authority.merge, draft.merge_chosen) == ("when_clean", True)
    assert json.loads(helmctl("defaults", "--json", cwd=shop.path).stdout)["defaults"] == {
        "merge": "when_clean"
    }
    assert "has no defaults" in helmctl("defaults", "unset", "merge", "--dir", shop.path).stdout


def test_a_run_cannot_give_itself_defaults(shop):
    done = helmctl("defaults", "set", "merge", "when_clean", cwd=shop.path, env={"HELMCTL_RUN": "shop-1"})
    assert "a person's authority" in done.stderr
    assert remembered(shop) == {}


def test_parts_and_lists_are_remembered(shop):
    remember(shop, "budget.usd", ["$5"])
    remember(shop, "Budget.Minutes", ["1h"])
    remember(shop, "env.Db", ["test_${HELMCTL_RUN}"])
    remember(shop, "protected-paths", ["a/**", "*.lock"])
    remember(shop, "constraints", ['["one", "two"]'])
    forget(shop, "budget.usd")
    assert remembered(shop) == {
        "budget": {"minutes": 60},
        "env": {"Db": "test_${HELMCTL_RUN}"},
        "protected_paths": ["a/**", "*.lock"],
        "constraints": ["one", "two"],
    }


@pytest.mark.parametrize(
    ("key", "value", "said"),
    [
        ("task", "x", "not a project default"),
        ("merge", "never", "not a choice"),
        ("merge.x", "ask", "has no part"),
        ("budget.euros", "5", "not a known key"),
        ("test_command", " ", "is empty"),
        ("env.TOKEN", "ghp_" + "a" * 36, "holds a secret"),
    ],
)
def test_a_bad_default_is_not_remembered(shop, key, value, said):
    with pytest.raises(BadInput, match=said):
        remember(shop, key, [value])
    assert remembered(shop) == {}


def test_only_the_target_branchs_file_counts(shop):
    publish(shop, "\ufeffTest-Command: make all\r\n")
    commit(shop.path, {".helmctl.yaml": "test_command: 'true'"})
    assert draft_packet("Fix it", shop.path).packet().test_command == "make all"


def test_the_repository_can_name_the_target(shop):
    git(shop.path, "push", "-q", "origin", "main:develop")
    publish(shop, "pr_target: develop")
    assert draft_packet("Fix it", shop.path).packet().pr_target == "develop"
    remember(shop, "pr_target", ["gone"])
    assert draft_packet("Fix it", shop.path).missing == ["pr_target"]


def test_this_machine_wins_except_where_the_repository_narrows(shop):
    publish(shop, "test_command: a\nmerge: ask\nbudget: {usd: 3, minutes: 90}\nprotected_paths: db/**")
    mine = {
        "test_command": "b",
        "merge": "when_clean",
        "budget": '{"usd": 9, "minutes": 9}',
        "protected_paths": "x",
    }
    for key, value in mine.items():
        remember(shop, key, [value])
    assert {name: each.value for name, each in project_defaults(shop, "main").items()} == {
        "test_command": "b",
        "merge": "ask",
        "budget": {"usd": 3, "minutes": 9},
        "protected_paths": ["x", "db/**"],
    }


def test_the_repository_narrows_any_packet(shop):
    head = publish(shop, "merge: ask\napprove_plan: yes\nbudget: {usd: 3}\nprotected_paths: db/**")
    packet = replace(PACKET, protected_paths=("db/**", "!db/a"), budget=Budget(usd=9))
    assert narrowed_by_repository(packet, shop, head) == replace(
        PACKET, merge="ask", approve_plan=True, budget=Budget(usd=3), protected_paths=("!db/a", "db/**")
    )


def test_the_repository_widens_nothing(shop):
    head = publish(shop, "merge: when_clean\napprove_plan: no\nbudget: {usd: 900}")
    packet = replace(PACKET, merge="ask", approve_plan=True, budget=Budget(usd=2))
    assert narrowed_by_repository(packet, shop, head) == packet
    granted = draft_packet("Fix it", shop.path).authority
    assert (granted.merge, granted.usd) == ("ask", 20)


def test_a_bad_file_in_the_repository_is_named_with_its_line(shop):
    head = publish(shop, "merge: ask\nprotected_paths: '!db/**'")
    (fault,) = faults(narrowed_by_repository, PACKET, shop, head)
    assert fault.startswith(
        f'.helmctl.yaml at {head:.7}, line 2, protected_paths: "!db/**" lifts a protection'
    )
