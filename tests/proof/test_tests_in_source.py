"""Rust's unit tests are moved between the old and the new code."""

import pytest

from helm_tools.git.repo import Repo
from helm_tools.languages import rust
from helm_tools.languages.common.results import Results
from helm_tools.proof.change import Change
from helm_tools.proof.model import Suite
from tests.support.programs import require
from tests.support.repos import commit, new_repo
from tests.support.shop import cells, flags

LIB = "src/lib.rs"
CODE = "//! Prix en \u20ac.\npub fn price(t: i32, o: i32) -> i32 {\n    t - o\n}\n"
FIXED = CODE.replace("t - o", "(t - o).max(0)")
OFF = "    #[test]\n    fn off() {\n        assert_eq!(price(9, 2), 7);\n    }\n"
FLOOR = "    #[test]\n    fn floor() {\n        assert_eq!(price(1, 5), 0);\n    }\n"
CARGO = {
    "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n[lib]\ndoctest = false\n'
}
swap = rust.LANGUAGE.swap_tests


def module(*tests):
    return f"\n#[cfg(test)]\nmod tests {{\n    use super::*;\n{''.join(tests)}}}\n"


def test_a_fix_with_its_test_in_the_same_file_is_evidence(prove):
    require("cargo")
    proof = prove(
        CARGO | {LIB: CODE + module(OFF)}, {LIB: FIXED + module(OFF, FLOOR)}, "cargo test --offline"
    )
    assert (flags(proof), proof.red_to_green, proof.notes) == ([], ("tests::floor",), ())
    assert cells(proof) == ["baseline", "must_pass", "new_tests_old_code"]


def test_a_unit_test_that_is_bent_to_fit_the_code_is_flagged(prove):
    after = CODE.replace("t - o", "t + o") + module(OFF.replace("7", "11"))
    proof = prove(CARGO | {LIB: CODE + module(OFF)}, {LIB: after}, "cargo test --offline")
    assert flags(proof) == [f"old_tests_fail:{LIB}"]


@pytest.mark.parametrize(
    ("text", "donor", "mixed"),
    [
        (CODE + module(OFF) + "fn z() {}", FIXED + module(FLOOR), CODE + module(FLOOR) + "fn z() {}"),
        (CODE, FIXED + module(FLOOR), CODE + module(FLOOR)),
        (CODE + module(OFF), FIXED, CODE),
        (f"mod a {{ fn b() {{}} {OFF} }}", f"mod a {{ {FLOOR} }}", f"mod a {{ fn b() {{}} {FLOOR} }}"),
        ("", "#[cfg(all(test, unix))]\nmod t;", "#[cfg(all(test, unix))]\nmod t;"),
        ("", "#[cfg(any(test, unix))]\nmod a;\n#[cfg(not(test))]\nmod b;", ""),
        ('const A: &str = "#[cfg(test)] mod a {}";', "", 'const A: &str = "#[cfg(test)] mod a {}";'),
    ],
)
def test_only_the_tests_are_swapped(text, donor, mixed):
    assert swap(text, donor).split() == mixed.split()
    assert swap(text, text) == text


@pytest.mark.parametrize(
    ("after", "tests", "edited"),
    [
        ({LIB: CODE + module(OFF, FLOOR)}, [LIB], []),
        ({LIB: CODE + module("#[ignore]\n" + OFF)}, [LIB], [LIB]),
        ({LIB: FIXED + module(OFF)}, [], []),
        ({LIB: FIXED}, [], [LIB]),
        ({LIB: "mod a;\n", "src/a.rs": CODE + module(OFF)}, [], []),
    ],
)
def test_which_side_a_source_file_is_on(tmp_path, after, tests, edited):
    commit(new_repo(tmp_path, {LIB: CODE + module(OFF)}), after)
    change = Change(Repo(tmp_path), Suite("cargo test"), "HEAD~", "HEAD", Results())
    assert (change.test_files, change.edited_tests) == (tests, edited)
