"""One real proof for each further runner, with the commands that Helm drafts.

Each change fixes `price`, adds the test `floor`, and skips an old test.
"""

import json
import os
import re
from pathlib import Path

import pytest

from helm_tools.draft.commands import infer_commands
from helm_tools.git.repo import Repo
from helm_tools.languages.common.project import Tree
from helm_tools.proof.model import Suite
from helm_tools.proof.receipts import results_of
from tests.support.programs import TOOLS, require
from tests.support.repos import commit, new_repo
from tests.support.shop import flags


@pytest.fixture
def check(tmp_path, prover_for, monkeypatch):
    """`edits` are the replacements in each file. Returns the new tests' results on the old code."""
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}{os.pathsep}{TOOLS / 'node/node_modules/.bin'}")
    monkeypatch.setenv("npm_config_update_notifier", "false")

    def run(files, edits, *, runner, evidence, skipped_in):
        folder = new_repo(tmp_path / "my shop", files)
        drafted = infer_commands(Tree(Repo(folder), "HEAD"))
        after = dict(files)
        for path, old, new in edits:
            assert old in after[path]
            after[path] = after[path].replace(old, new, 1)
        commit(folder, after)
        with prover_for(folder, Suite(drafted.test, setup_command=drafted.setup, probes=False)) as prover:
            proof = prover.prove("HEAD~", "HEAD")
        said = "\n".join(Path(receipt.log).read_text()[-1500:] for receipt in proof.receipts)
        assert {receipt.runner for receipt in proof.receipts} == {runner}, said
        assert (proof.red_to_green, flags(proof)) == ((evidence,), [f"new_skips:{skipped_in}"]), said
        red = results_of(proof.receipt("new_tests_old_code"))
        assert red.named
        return {case.id: case.outcome for case in red.cases}

    return run


RUBY = {"lib/shop.rb": "def price(total, off) = total - off\n"}
RUBY_FIX = ("lib/shop.rb", "total - off", "[total - off, 0].max")
SPEC = """\
require "shop"
RSpec.describe "shop" do
  it("takes off") { expect(price(9, 2)).to eq 7 }
  context("when empty") { it { expect(price(0, 0)).to eq 0 } }
end
"""


def test_rspec(check):
    require("rspec")
    files = RUBY | {
        "Gemfile": 'gem "rspec"\n',
        "spec/shop_spec.rb": SPEC,
        ".rspec": "--format documentation\n",
    }
    edit = ("spec/shop_spec.rb", '  it("takes', '  it("floor") { expect(price(1, 5)).to eq 0 }\n  xit("takes')
    shop = "spec/shop_spec.rb > shop"
    assert check(files, [RUBY_FIX, edit], runner="RSpec", evidence=f"{shop} floor", skipped_in=edit[0]) == {
        f"{shop} floor": "failed",
        f"{shop} takes off": "skipped",
        f"{shop} when empty is expected to eq 0": "passed",
    }


MINITEST = """\
require "minitest/autorun"
require "shop"
class ShopTest < Minitest::Test
  def test_off; assert_equal 7, price(9, 2); end
end
describe "a till" do
  it("prints") { puts "total = 1" }
  it("has #1 = one") {}
end
"""


@pytest.mark.parametrize(
    "rakefile", ['require "rake/testtask"\nRake::TestTask.new { _1.pattern = "test/*.rb" }', ""]
)
def test_minitest(check, rakefile):
    require("rake")
    files = RUBY | {"Rakefile": rakefile, "test/shop_test.rb": MINITEST}
    floor = "def test_floor; assert_equal 0, price(1, 5); end\n  def test_off; skip;"
    edit = ("test/shop_test.rb", "def test_off;", floor)
    assert check(
        files, [RUBY_FIX, edit], runner="Minitest", evidence="ShopTest#test_floor", skipped_in=edit[0]
    ) == {
        "ShopTest#test_floor": "failed",
        "ShopTest#test_off": "skipped",
        "a till#prints": "passed",
        "a till#has #1 = one": "passed",
    }


PHP_TESTS = """\
<?php
namespace Shop\\Tests;
class ShopTest extends \\PHPUnit\\Framework\\TestCase {
    function testOff() { $this->assertSame(7, price(9, 2)); }
    function testRisky() {}
    /** @dataProvider rows */
    function testRows($n) { $this->assertSame($n, price($n, 0)); }
    static function rows() { return [[1]]; }
}
"""


def test_phpunit(check, monkeypatch):
    require("phpunit")
    monkeypatch.setenv("COMPOSER_DISABLE_NETWORK", "1")
    monkeypatch.setenv("COMPOSER_ALLOW_SUPERUSER", "1")
    scripts = {"test": "phpunit --bootstrap vendor/autoload.php tests"}
    files = {"composer.json": json.dumps({"autoload": {"files": ["src/shop.php"]}, "scripts": scripts})}
    files |= {
        "src/shop.php": "<?php function price($t, $o) { return $t - $o; }",
        "tests/ShopTest.php": PHP_TESTS,
    }
    floor = (
        "testFloor() { $this->assertSame(0, price(1, 5)); }\nfunction testOff() { $this->markTestSkipped();"
    )
    edits = [("src/shop.php", "$t - $o", "max($t - $o, 0)"), ("tests/ShopTest.php", "testOff() {", floor)]
    shop = "Shop.Tests.ShopTest::test"
    assert check(files, edits, runner="PHPUnit", evidence=f"{shop}Floor", skipped_in=edits[1][0]) == {
        f"{shop}Floor": "failed",
        f"{shop}Off": "skipped",
        f"{shop}Risky": "passed",
        f"{shop}Rows with data set #0": "passed",
    }


JAVA_CODE, JAVA_TESTS = "src/main/java/shop/Shop.java", "src/test/java/shop/ShopTest.java"
JAVA = {
    JAVA_CODE: "package shop;\nclass Shop { static int price(int t, int o) { return t - o; } }\n",
    JAVA_TESTS: "package shop;\nimport org.junit.*;\npublic class ShopTest {\n"
    "  @Test public void off() { Assert.assertEquals(7, Shop.price(9, 2)); }\n"
    "  @Test public void other() {}\n}\n",
}
JAVA_EDITS = [
    (JAVA_CODE, "t - o", "Math.max(t - o, 0)"),
    (
        JAVA_TESTS,
        "@Test",
        "@Test public void floor() { Assert.assertEquals(0, Shop.price(1, 5)); }\n@Ignore @Test",
    ),
]
JAVA_CLASS = f"{JAVA_TESTS}::"
JAVA_RESULTS = {f"{JAVA_CLASS}floor": "failed", f"{JAVA_CLASS}off": "skipped", f"{JAVA_CLASS}other": "passed"}
MAVEN_REPOSITORY = Path("/usr/share/maven-repo")
POM = """\
<project><modelVersion>4.0.0</modelVersion>
<groupId>shop</groupId><artifactId>shop</artifactId><version>1</version>
<properties>
<maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target>
</properties>
<dependencies>
<dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency>
</dependencies>
<build><plugins>{}</plugins></build></project>
"""


def installed_plugin(name):
    jars = MAVEN_REPOSITORY.glob(f"org/apache/maven/plugins/maven-{name}-plugin/*/*.jar")
    version = max((jar.parent.name for jar in jars), key=lambda name: [*map(int, re.findall(r"\d+", name))])
    return f"<plugin><artifactId>maven-{name}-plugin</artifactId><version>{version}</version></plugin>"


def test_maven(check, monkeypatch):
    require("mvn")
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")
    files = JAVA | {
        "pom.xml": POM.format("".join(map(installed_plugin, ("resources", "compiler", "surefire")))),
        ".mvn/maven.config": f"--offline\n-Dmaven.repo.local={MAVEN_REPOSITORY}\n",
    }
    found = check(files, JAVA_EDITS, runner="Maven", evidence=f"{JAVA_CLASS}floor", skipped_in=JAVA_TESTS)
    assert found == JAVA_RESULTS


CMAKE = """\
cmake_minimum_required(VERSION 3.20)
project(shop C)
add_library(shop shop.c)
option(SHOP_BUILD_TESTS "" OFF)
if(SHOP_BUILD_TESTS)
  enable_testing()
  add_executable(prices tests/prices.c)
  target_link_libraries(prices shop)
  add_test(NAME off COMMAND prices 9 2 7)
  add_test(NAME other COMMAND prices 0 0 0)
endif()
"""
PRICES = "int price(int, int), atoi(const char *);\n"
PRICES += "int main(int n, char **a) { return price(atoi(a[1]), atoi(a[2])) != atoi(a[3]); }\n"


def test_ctest(check):
    require("ctest")
    files = {
        "CMakeLists.txt": CMAKE,
        "shop.c": "int price(int t, int o) { return t - o; }\n",
        "tests/prices.c": PRICES,
    }
    floor = (
        "add_test(NAME floor COMMAND prices 1 5 0)\nset_tests_properties(off PROPERTIES DISABLED ON)\nendif()"
    )
    edits = [("shop.c", "t - o", "t > o ? t - o : 0"), ("CMakeLists.txt", "endif()", floor)]
    found = check(files, edits, runner="CTest", evidence="floor", skipped_in="suite")
    assert found == {"floor": "failed", "off": "skipped", "other": "passed"}


JS = {"shop.js": "exports.price = (t, o) => t - o;\n"}
JS_FIX = ("shop.js", "t - o", "Math.max(t - o, 0)")
MOCHA = """\
const assert = require('assert'), { price } = require('../shop.js');
describe('shop', () => {
  it('prints', () => console.log('a\\n  b\\n  7) c'));
  describe('price', () => {
    it('takes off', () => assert.equal(price(9, 2), 7));
  });
});
"""


def test_mocha(check):
    files = JS | {
        "package.json": '{"scripts": {"test": "mocha"}}',
        ".mocharc.yml": "reporter: dot",
        "test/a.js": MOCHA,
    }
    edit = ("test/a.js", "it('takes", "it('floor', () => assert.equal(price(1, 5), 0));\n it.skip('takes")
    assert check(
        files, [JS_FIX, edit], runner="Mocha", evidence="shop > price > floor", skipped_in=edit[0]
    ) == {
        "shop > prints": "passed",
        "shop > price > floor": "failed",
        "shop > price > takes off": "skipped",
    }


def test_ava(check):
    ava = TOOLS.resolve() / "node/node_modules/ava/entrypoints/main.cjs"
    tests = f"const test = require({json.dumps(str(ava))});\n"
    tests += "const { price } = require('./shop.js');\n"
    tests += "test('off', t => t.is(price(9, 2), 7));\ntest('b', t => t.pass());\n"
    files = JS | {"package.json": '{"scripts": {"test": "ava && true"}}', "test.js": tests}
    edit = ("test.js", "test('off", "test('a floor', t => t.is(price(1, 5), 0, 'too low'));\ntest.skip('off")
    found = check(files, [JS_FIX, edit], runner="AVA", evidence="a floor", skipped_in="test.js")
    assert found == {"a floor": "failed", "off": "skipped", "b": "passed"}


def test_bats(check):
    require("bats")
    tests = '@test "takes off" {\n  [ "$(sh price.sh 9 2)" = 7 ]\n}\n@test "other" {\n  true\n}\n'
    floor = '@test "floor" {\n  [ "$(sh price.sh 1 5)" = 0 ]\n}\n@test "takes off" {\n  skip'
    edits = [("price.sh", "$1 - $2", "$1 > $2 ? $1 - $2 : 0"), ("test/a.bats", '@test "takes off" {', floor)]
    files = {"price.sh": "echo $(($1 - $2))\n", "test/a.bats": tests}
    found = check(files, edits, runner="TAP", evidence="floor", skipped_in="test/a.bats")
    assert found == {"floor": "failed", "takes off": "skipped", "other": "passed"}
