"""Rust."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from helm_tools.languages.common.functions import SCALARS, Functions, declared_kind
from helm_tools.languages.common.language import Language, Runner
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
_ONLY_IN_TESTS = re.compile(r"#\[cfg\((?:test|all\((?:[^()]*, *)?test\b.*\))\)\]")
_DOC_EXAMPLE = re.compile(r"(?m)^\s*//[/!] ```.*\n((?:\s*//[/!](?! ```).*\n)*)\s*//[/!] ```")


def _commands(tree: Tree) -> Commands | None:
    if "Cargo.toml" not in tree.files:
        return None
    workspace = " --workspace" if tree.manifest("Cargo.toml", "workspace") is not None else ""
    fetch = "cargo fetch --locked" if "Cargo.lock" in tree.files else None
    return Commands(
        f"cargo test{workspace} --no-fail-fast", "Cargo.toml is Rust's", fetch, "Cargo.lock is Rust's"
    )


def _preamble(item: Node) -> Iterator[Node]:
    """Its attributes and comments, the nearest first. The grammar puts them beside their item, not in it."""
    before = item.prev()
    while before and before.kind() in ("attribute_item", "line_comment", "block_comment"):
        if before.text().startswith(("//!", "/*!")):  # these describe the module around it
            break
        yield before
        before = before.prev()


def _attributes(item: Node) -> Iterator[str]:
    return (node.text() for node in _preamble(item))


def _is_test(node: Node) -> bool:
    return node.kind() == "function_item" and any(map(_TEST_ATTRIBUTE.match, _attributes(node)))


def _is_only_for_tests(node: Node) -> bool:
    is_item = (
        node.kind().endswith(("_item", "_declaration", "_definition")) and "attribute" not in node.kind()
    )
    return is_item and (_is_test(node) or any(map(_ONLY_IN_TESTS.match, _attributes(node))))


def _inline_tests(text: str) -> Iterator[str]:
    yield from _DOC_EXAMPLE.findall(text)
    pending = [parse(text, "rust")]
    while pending:
        if _is_only_for_tests(node := pending.pop()):
            yield from (*_attributes(node), node.text())
        else:
            pending += reversed(node.named_children())


@dataclass
class _Module:
    """Places in a file's text."""

    end: int  # where an item can be added
    tests: dict[tuple[str, str, int], slice]  # by kind, name and how many came before with both


def _modules(text: str) -> dict[str, _Module]:
    """The file itself, and each module of product code inside it."""
    found = {}
    pending = [("", parse(text, "rust"), len(text))]
    while pending:
        path, body, end = pending.pop()
        found[path] = module = _Module(end, {})
        seen: Counter[tuple[str, str]] = Counter()
        for item in body.named_children():
            if _is_only_for_tests(item):
                key = (item.kind(), text_of(item, "name") or text_of(item, "type") or item.text())
                first = [item, *_preamble(item)][-1]
                module.tests[*key, seen[key]] = slice(first.range().start.index, item.range().end.index)
                seen[key] += 1
            elif item.kind() == "mod_item" and (inner := item.field("body")):
                pending.append((f"{path}::{text_of(item, 'name')}", inner, inner.range().end.index - 1))
    return found


def _swap_tests(text: str, donor: str) -> str:
    """Each item keeps its place, as a macro must come before its use."""
    others = _modules(donor)
    edits = []
    for path, module in _modules(text).items():
        theirs = {key: donor[place] for key, place in others.get(path, _Module(0, {})).tests.items()}
        edits += [(place.start, place.stop, theirs.pop(key, "")) for key, place in module.tests.items()]
        edits.append((module.end, module.end, "".join(f"\n{item}\n" for item in theirs.values())))
    for start, end, source in sorted(edits, reverse=True):
        text = text[:start] + source + text[end:]
    return text


def _is_harmless_test(node: Node) -> bool:
    item = node.next() if node.text() == "#[cfg(test)]" else node
    if item and item.kind() == "mod_item":
        return _is_only_for_tests(item) and bool(item.field("body")) and not assigns(item)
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
            home = file if target else sources.path(test.partition(" - ")[0])  # a doctest names its file
            cases.append(Case(f"{file}::{test}" if file else test, outcome, test.rpartition("::")[2], home))
        elif line.startswith("error: "):
            stopped = line.startswith("error: test failed")  # --no-fail-fast ends with a list instead
    results = counted(
        "cargo test", cases, passed=count["passed"], skipped=count["ignored"], failed=count["failed"]
    )
    return replace(results, partial=stopped)


def _values(name: str) -> tuple[str, ...]:
    if re.match(r"(?:\w+::)*Result\b", name):
        return ("Ok(Default::default())",)
    if name.startswith("Option<"):
        return ("None", "Some(Default::default())")
    if name == "String":
        return ("String::new()", '"x".into()')
    return (
        ("0.0", "1.0")
        if name in ("f32", "f64")
        else SCALARS.get(declared_kind(name), ("Default::default()",))
    )


_FUNCTIONS = Functions(
    kinds=("function_item",),
    abort="std::process::exit(97)",
    statement="if true {{ {}; }}",
    typed_values=_values,
    returns_last_value=True,
)

LANGUAGE = Language(
    suffixes={".rs": "rust"},
    runner_config=r"nextest\.toml",
    dependency_files=r"Cargo\.toml",
    manifests={"Cargo.toml": partial(swap_sections, names=r"(?:test\]|profile\.test\b)")},
    find_tests=lambda root: ((text_of(node, "name"), node.text()) for node in walk(root) if _is_test(node)),
    only_adds_tests=lambda path, old, new: only_inserts(old, new, _is_harmless_test, _is_preamble),
    inline_tests={".rs": _inline_tests},
    swap_tests=_swap_tests,
    tests_in_source=True,
    marks_test_file=lambda case: False,
    detects_runner=r"cfg!\((?:not\()?test\)|#\[cfg\(not\(test\)\)\]",
    verbose_command=lambda command, _: with_flag(command, "cargo test", "--no-fail-fast", "--no-fail-fast"),
    runner_variables="RUSTFLAGS",
    prune_caches=_prune_caches,
    fetches_dependencies=True,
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
    functions=_FUNCTIONS,
)
