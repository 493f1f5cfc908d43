"""The commands that each language drafts from its manifests."""

import pytest

from helm_tools.draft.commands import infer_commands
from helm_tools.git.repo import Repo
from helm_tools.languages.common.project import Tree
from tests.support.repos import new_repo

COMPOSER = "composer install --no-interaction --no-progress"
PHPUNIT = '{"require-dev": {"phpunit/phpunit": "^9"}}'
CMAKE = 'option(A_BUILD_TESTS "" OFF)\noption(A_FUZZ_TESTS "" OFF)\nadd_test(NAME a COMMAND a)\n'
CTEST = "cmake --build build && ctest --test-dir build --output-on-failure --no-tests=error"
XUNIT = '<PackageReference Include="xunit" />'
MINITEST = {"Gemfile": "", "test/a_test.rb": ""}


def inferred(folder, files):
    return infer_commands(Tree(Repo(new_repo(folder, files)), "HEAD"))


@pytest.mark.parametrize(
    ("files", "test", "setup"),
    [
        ({"Gemfile": "", "spec/a/b_spec.rb": ""}, "bundle exec rspec", "bundle install"),
        (MINITEST | {"Rakefile": "Rake::TestTask.new do |t|"}, "bundle exec rake test", "bundle install"),
        (MINITEST | {"Rakefile": "Rake::TestTask.new(:unit)"}, "bundle exec rake unit", "bundle install"),
        (MINITEST | {"bin/rails": ""}, "bin/rails test", "bundle install"),
        ({"composer.json": '{"scripts": {"test": "phpunit"}}'}, "composer test", COMPOSER),
        ({"composer.json": PHPUNIT, "phpunit.xml.dist": ""}, "vendor/bin/phpunit", COMPOSER),
        (
            {"composer.json": "[", "test/ATest.php": ""},
            "phpunit --bootstrap vendor/autoload.php test",
            COMPOSER,
        ),
        ({"pom.xml": ""}, "mvn -B test", None),
        ({"pom.xml": "", "mvnw": ""}, "./mvnw -B test", None),
        ({"settings.gradle.kts": "", "gradlew": ""}, "./gradlew test", None),
        (
            {"CMakeLists.txt": CMAKE, ".gitignore": "/build/\n", "Makefile": "test:\n\t./demo\n"},
            f"cmake -S . -B build -DA_BUILD_TESTS=ON && {CTEST}",
            None,
        ),
        ({"My Shop.sln": "", "t/T.csproj": XUNIT}, "dotnet test 'My Shop.sln'", None),
        ({"a/A.csproj": "", "t/T.csproj": XUNIT}, "dotnet test t/T.csproj", None),
        ({"test/a.bats": "", "test/fixtures/b.bats": ""}, "bats test", None),
        ({"test/run.sh": "#!/usr/bin/env bash\n"}, "bash test/run.sh", None),
        ({"test.sh": "#!/bin/sh\n", "Makefile": "test:\n\t./test.sh\n"}, "make test", None),
        ({"go.mod": "", "Gemfile": "gem 'jekyll'", "test/a.bats": ""}, "go test ./...", None),
    ],
)
def test_the_commands_suit_the_project(tmp_path, files, test, setup):
    found = inferred(tmp_path, files)
    assert (found.test, found.setup) == (test, setup)


def test_manifests_with_no_tests_give_no_command(tmp_path):
    files = {"Gemfile": "", "composer.json": "{}", "CMakeLists.txt": "# add_test(a)", "A.csproj": ""}
    assert inferred(tmp_path, files) is None
