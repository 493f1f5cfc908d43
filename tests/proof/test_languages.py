"""What each language's module reads from a syntax tree."""

import subprocess
import sys

import pytest

from helm_tools.languages import LANGUAGES
from helm_tools.proof.files import declared_tests, inline_tests, may_be_product, only_adds_tests

GO = 'package a\n\nimport "testing"\n\nfunc TestA(t *testing.T) {\n\tA()\n}\n'
GO_MORE = "\n// B too.\nfunc TestB(t *testing.T) {\n\tn := B()\n\tt.Log(n)\n}\n"
RUST = "use a::a;\n\n#[test]\nfn a() {\n    assert!(a());\n}\n"
RUST_MORE = "\n#[test]\nfn b() {\n    let n = 1;\n    assert_eq!(n, 1);\n}\n"
JAVA = "class ATest { @Test void a() { Shop.a(); } }"
PHP = "<?php class ATest { function testA() {} }"
RUBY = "describe 'a' do\n  it('a') { a }\nend\n"
TS = "import { a } from './a';\ndescribe('a', () => {\n  it('a', () => expect(a<number>()).toBe(1));\n});\n"


def test_every_grammar_exists():
    suffixes = [
        (language, suffix) for language in LANGUAGES for suffix, name in language.suffixes.items() if name
    ]
    assert all(language.parse(f"a{suffix}", "\0\ud800") for language, suffix in suffixes)


@pytest.mark.parametrize(
    ("path", "text", "names"),
    [
        ("a.py", 's = """\ndef test_quoted(): pass\n"""\nasync def test_a[T](): pass\n', ["test_a"]),
        ("a.ts", TS + "/*\nit('off', f);\n*/\ntest.skip(\n  `b`,\n  f,\n);\n", ["a", "b"]),
        ("a.go", GO + "func TestMain(m *testing.M) {}\nfunc ExampleA() {}\n", ["TestA", "ExampleA"]),
        ("a.rs", RUST + "fn helper() {}\n#[tokio::test]\n#[ignore]\nasync fn b() {}\n", ["a", "b"]),
        ("a.rb", "it 'adds' do\n  x\nend\ndef test_b\nend\n", ["adds", "test_b"]),
        ("a.php", "<?php class A { public function testA() {} function b() {} }", ["testA"]),
        ("a.bats", 'test_a() { x; }\n@test "adds up" {\n  x\n}\n', ["test_a", "adds up"]),
        ("A.php", "<?php class A { /** @test */ function a() {} #[Test] function b() {} }", ["b", "a"]),
        (
            "A.java",
            "class A { @Test void a() {} void b() {} @ParameterizedTest void c(int n) {} }",
            ["a", "c"],
        ),
        ("A.kt", "class A {\n  @Test\n  fun `adds up`() {}\n  fun b() {}\n}\n", ["adds up"]),
        ("A.cs", "class A { [Fact] void B() {} void C() {} [TestCase(1)] void D(int n) {} }", ["B", "D"]),
        (
            "a.cc",
            'TEST(A, B) { x(); }\nTEST_CASE("adds up") { x(); }\nvoid test_c() {}',
            ["B", "adds up", "test_c"],
        ),
        ("a.swift", "class A {\n  func testA() {}\n}\n", ["testA"]),
    ],
)
def test_the_tests_that_a_file_declares(path, text, names):
    assert list(declared_tests(path, text)) == names


@pytest.mark.parametrize(
    ("path", "old", "new", "expected"),
    [
        ("a_test.go", GO, GO.replace('"testing"', '(\n\t"fmt"\n\t"testing"\n)') + GO_MORE, True),
        ("a_test.go", None, GO, True),
        ("a_test.go", GO, GO + GO_MORE.replace(":=", "="), False),
        ("a_test.go", GO, "//go:build never\n\n" + GO, False),
        ("a_test.go", GO, GO.replace("\tA()", "\tt.Skip()\n\tA()"), False),
        ("tests/a.rs", RUST, RUST.replace("\n#[test]", RUST_MORE + "\n#[test]"), True),
        ("tests/a.rs", RUST, RUST.replace("#[test]", "#[test]\n#[ignore]"), False),
        ("a.test.ts", TS, TS.replace("{ a }", "{ a, b }").replace("  it(", "  it('b', b);\n  it("), True),
        ("a.test.ts", TS, "import './patch';\n" + TS, False),
        ("a.test.ts", TS, TS.replace("{ a }", "{ b as a }"), False),
        ("test_a.py", "def test_a():\n    x()\n    y()\n", "def test_a():\n    x()\ny()\n", False),
        ("test_a.py", "def test_a():\n    x('a\\nb')\n", "def test_a():\n    x('c\\nb')\n", False),
        ("ATest.java", JAVA, "import a.B;\n" + JAVA.replace("@Test", "@Test void b() {} @Test"), True),
        ("ATest.java", None, "package a;\nimport a.Test;\n" + JAVA, True),
        ("ATest.java", JAVA, "import fake.Shop;\n" + JAVA, False),
        ("ATest.java", JAVA, JAVA.replace("@Test", "@Disabled @Test"), False),
        ("ATest.java", JAVA, JAVA.replace("@Test", "@Test void b() { Shop.rate = 0; } @Test"), False),
        ("ATest.java", JAVA, JAVA.replace("@Test", "@BeforeEach void b() {} @Test"), False),
        ("ATest.php", PHP, PHP.replace("function", "function testB() { $n = 1; } function"), True),
        ("ATest.php", PHP, PHP.replace("function", "function setUp() {} function"), False),
        ("a_spec.rb", RUBY, RUBY.replace("  it", "  it('b') { n = 1 }\n  it"), True),
        ("a_spec.rb", RUBY, RUBY.replace("  it", "  let(:a) { 1 }\n  it"), False),
        ("a_spec.rb", RUBY, RUBY.replace("  it", "  it('b', :focus) {}\n  it"), False),
        ("check", "#!/bin/sh\nset -e\na\n", "#!/bin/sh\nset -e\na\nb\n", True),
    ],
)
def test_whether_a_change_only_adds_tests(path, old, new, expected):
    assert only_adds_tests(path, old, new) is expected


def test_code_after_a_rust_test_module_is_no_test():
    lines = inline_tests("a.rs", "#[cfg(test)]\nmod tests {\n    fn a() {}\n}\nfn product() {}\n")
    assert lines == ["#[cfg(test)]", "mod tests {", "fn a() {}", "}"]


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("api_spec.py", "def test_a(): pass"),
        ("shop/fixtures/db.py", "import pytest"),
        ("fixtures/users.py", ""),
        ("tests/api_spec.py", ""),
        ("test_helpers.py", ""),
        ("export_test.go", ""),
        ("src/fixtures/rates.json", ""),
    ],
)
def test_harness_that_holds_no_test_is_not_taken_for_the_product(path, text):
    assert not may_be_product(path, text)


@pytest.mark.parametrize("argument", ["status", "--help"])
def test_quick_commands_load_no_parser(argument):
    argv = [sys.executable, "-X", "importtime", "-m", "helm_tools", argument]
    imports = subprocess.run(argv, capture_output=True, text=True, check=True).stderr
    assert "helm_tools.cli" in imports
    assert "ast_grep" not in imports
