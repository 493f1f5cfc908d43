"""Rust."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from helm_tools.languages.common.language import TEST_NAME, Language, Runner
from helm_tools.languages.common.project import Commands, Tree, swap_sections, version_of
from helm_tools.languages.common.results import Case, Outcome, Results, Sources, counted, totals
from helm_tools.languages.common.syntax import (
    Node,
    assigns,
    only_inserts,
    parent_kind,
    parse,
    text_of,
    walk,
    with_flag,
)

_SUMMARY = re.compile(r"^test result: \w+\. (\d+ passed; .*)|^error: could not compile `", re.MULTILINE)
_CARGO_TARGET = re.compile(r" +(?:Running (?:unittests )?(\S+)|Doc-tests )")
_CARGO_TEST = re.compile(r"(?:test (.+?) \.\.\. (ok|FAILED|ignored)\b|(\S.*) --- FAILED$)")
_CARGO_EXTRAS = re.compile(r" \(line \d+\)| - (?:should panic|compile fail|compile)$")
_CARGO_OUTCOMES = {"ok": Outcome.PASSED, "ignored": Outcome.SKIPPED}
_TEST_ATTRIBUTE = re.compile(r"#\[(?:\w+::)?r?s?test")
_DOC_EXAMPLE = re.compile(r"(?m)^\s*//[/!] ```.*\n((?:\s*//[/!](?! ```).*\n)*)\s*//[/!] ```")


def _commands(tree: Tree) -> Commands | None:
    if "Cargo.toml" not in tree.files:
        return None
    workspace = " --workspace" if tree.manifest("Cargo.toml", "workspace") is not None else ""
    fetch = "cargo fetch --locked" if "Cargo.lock" in tree.files else None
    return Commands(
        f"cargo test{workspace} --no-fail-fast", "Cargo.toml is Rust's", fetch, "Cargo.lock is Rust's"
    )


def _attributes(item: Node) -> Iterator[str]:
    """The grammar puts them beside their item, not in it."""
    before = item.prev()
    while before and before.kind() in ("attribute_item", "line_comment"):
        yield before.text()
        before = before.prev()


def _is_test(node: Node) -> bool:
    return node.kind() == "function_item" and any(map(_TEST_ATTRIBUTE.match, _attributes(node)))


def _inline_tests(text: str) -> Iterator[str]:
    yield from _DOC_EXAMPLE.findall(text)
    pending = [parse(text, "rust")]
    while pending:
        node = pending.pop()
        is_item = node.kind().endswith(("_item", "_declaration")) and node.kind() != "attribute_item"
        if is_item and (_is_test(node) or "#[cfg(test)]" in _attributes(node)):
            yield from (*_attributes(node), node.text())
        else:
            pending += reversed(node.named_children())


def _only_adds_tests(path: str, old: Node, new: Node) -> bool:
    is_suite = TEST_NAME.search(path) or re.search(r"(?:^|/)tests?/[^/]+$", path)
    return bool(is_suite) and only_inserts(old, new, _is_harmless_test, _is_preamble)


def _is_harmless_test(node: Node) -> bool:
    return bool(re.fullmatch(r"#\[(?:\w+::)?test\]", node.text())) or (_is_test(node) and not assigns(node))


def _is_preamble(node: Node) -> bool:
    is_import = node.kind() == "use_declaration" and parent_kind(node) == "source_file"
    return node.kind() == "line_comment" or (is_import and "*" not in node.text())


def _prune_caches(checkout: Path) -> list[str]:
    """Cargo rebuilds from each file that git rewrites, so only the finished programs must go."""
    if not (checkout / "Cargo.toml").exists():
        return []
    if not (checkout / "target").is_symlink():
        for built in filter(Path.is_file, checkout.glob("target/*/*")):
            built.unlink()
    return ["/target"]


def read_cargo(lines: Iterable[str], sources: Sources) -> Results:
    cases: list[Case] = []
    count: Counter[str] = Counter()
    target, stopped = "", False
    for line in lines:
        if found := _CARGO_TARGET.match(line):
            target = found[1] or ""
        elif found := _SUMMARY.match(line):
            count.update(totals(found[1] or ""))
            if not found[1]:
                cases.append(Case(line.split("`")[1], Outcome.UNLOADED))
        elif found := _CARGO_TEST.match(line):
            test = _CARGO_EXTRAS.sub("", found[1] or found[3])
            outcome = _CARGO_OUTCOMES.get(found[2], Outcome.FAILED)
            # A unit test may live in any file of its crate.
            file = sources.path(target) if target.startswith("tests/") else ""
            cases.append(Case(f"{file}::{test}" if file else test, outcome, test.rpartition("::")[2], file))
        elif line.startswith("error: "):
            stopped = line.startswith("error: test failed")  # --no-fail-fast ends with a list instead
    results = counted(
        "cargo test", cases, passed=count["passed"], skipped=count["ignored"], failed=count["failed"]
    )
    return replace(results, partial=stopped)


LANGUAGE = Language(
    suffixes={".rs": "rust"},
    runner_config=r"nextest\.toml",
    dependency_files=r"Cargo\.toml",
    manifests={"Cargo.toml": partial(swap_sections, names=r"(?:test\]|profile\.test\b)")},
    find_tests=lambda root: ((text_of(node, "name"), node.text()) for node in walk(root) if _is_test(node)),
    only_adds_tests=_only_adds_tests,
    inline_tests={".rs": _inline_tests},
    tests_in_source=True,
    marks_test_file=lambda case: False,
    verbose_command=lambda command, _: with_flag(command, "cargo test", "--no-fail-fast", "--no-fail-fast"),
    runner_variables="RUSTFLAGS",
    prune_caches=_prune_caches,
    runners=(Runner("cargo test", _SUMMARY, read_cargo),),
    cannot_start=r"^error: could not find `Cargo\.toml`|^error: no such command",
    cannot_load="could not compile",
    programs=("cargo",),
    versions=version_of("cargo", r"\bcargo\b"),
    project_files=("Cargo.toml",),
    infer_commands=_commands,
    caches={"CARGO_HOME": "cargo"},
    toolchain_folders=(".rustup",),
    toolchain_variables=("RUSTUP_HOME",),
)
