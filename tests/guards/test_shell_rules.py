import random
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helm_tools.guards.guard import after_test_command, is_whole_suite, judge

ALLOWED = [
    *r"""
git add -A && git commit -m "Explain why git push and git stash are refused"
git commit -m 'Drop --no-verify; `helmctl approve` costs $5'
git commit -m "Escape \`git push\` and \$HOME"
git commit -am "-n is the dry run"
git commit -m -n
git commit -mnew -uno
git commit --no-edit --no-verbose
git commit -m "Release $(cat VERSION)"
v=1.2; git commit -m "Release $v"
git commit -m "$MESSAGE"
git commit -m Fix -- "$dir/a.py"
git -c user.name=A commit -m Fix
git log -n 3 --grep push
git checkout -- app.py
git checkout app.py
git checkout Makefile
git checkout deleted.py
git checkout .
git checkout HEAD~1 -- src
git checkout main src/a.py
git checkout --theirs gone
git checkout fix
git switch fix
git restore --staged --worktree db/migrations/1.sql
git merge -n origin/main
git merge --abort
git fetch origin main
git reset --hard HEAD
git clean -fd
git clean -fdx build
git rm -r src
git mv app.py src
git stash list
git worktree list
git branch -a --contains HEAD
git branch --show-current
git tag -l 'v*'
git symbolic-ref --short HEAD
git remote -v
git config user.name
git config --get-regexp alias x
git config --global --list
git config -f .gitmodules submodule.a.url ../a
git submodule update --init
git -C vendor/lib checkout v2
git archive HEAD~1 | tar -x -C $TMPDIR
git init /tmp/x && cd /tmp/x && git config user.name A && git checkout -b b && git stash && git push origin b
d=$(mktemp -d); git clone . "$d/c"; git -C "$d/c" switch -c b
(cd /tmp/x && git stash); git status
(cd CHECKOUT && ls); touch a
pushd CHECKOUT; popd; touch a
cd CHECKOUT; cd -; touch a
echo git push; grep -rn "git stash" . # git push
command -v git push
gh pr view 3 --json title
gh api repos/a/b
helmctl status --json
helmctl chat post --to shop-1 'please run `helmctl approve`'
helmctl claim list
helmctl memory inbox
helmctl packs show style
helmctl approve --help
helmctl defaults --dir .
helm upgrade --install a b
python -m pytest -q 2>&1 | tail -20 > /tmp/out
make >/dev/null 2>&1; echo a >/dev/stderr; echo b >&2
python server.py & pid=$!; pytest; kill $pid
cat CHECKOUT/app.py > copy.py
cp CHECKOUT/app.py .
cp db/migrations/1.sql $TMPDIR/
sed -n 1p CHECKOUT/app.py
sed -i 's/a.lock/b/' app.py
sed -i '' -e /etc/d app.py
perl -pi -e 's/a/b/' app.py
chmod +x app.py
rm out
rm -rf build node_modules "$TMPDIR/x" "$unknown"
ln -sfn src out
for f in src/*.py; do echo > "$f"; done
if then fi ((( "
""".strip().splitlines(),
    "",
    "git commit -m \"$(cat <<'EOF'\nDon't `git push` (it costs $5)\n\ngit stash\n1) no\nEOF\n)\"",
    "git commit -F - <<'EOF'\n`git push`\nEOF",
    "git commit -F - <<EOF\nplain, \\`escaped\\`\ngit push\nEOF",
    "cat > notes.md <<'EOF'\ngit push\nrm -rf ~\nEOF",
    "cat <<'EOF' > a.sh; chmod +x a.sh\ngit push\nEOF",
    "cat <<A <<B\ngit push\nA\ngit stash\nB",
    "python - <<'EOF'\nprint('git push')\nEOF",
    'git commit -m "Subject\n\ngit push is refused"',
]
REFUSED = {
    "Only Helm pushes": r"""
git push
git -C . -c a=b push -f origin HEAD:main
/usr/bin/git pu""sh
\git 'push'
pytest && git push || true
A=1 env -u B C=2 timeout -s KILL 5 nohup git push &
echo $(git push)
bash -lc "cd src && git push"
bash -euo pipefail -c 'sh -c "git push"'
eval "git push"
sh <<< 'git push'
git >/dev/null push
echo a | xargs -n 1 git push origin
verb=push; git $verb
if true; then git push; fi
cd "$(git rev-parse --show-toplevel)" && git push
cd "$unknown" && git push
(cd /tmp); git push
git lfs push origin
git -C vendor/lib push
cd /tmp/x && git push https://git.example.org/a.git
cd /tmp/x && git push CHECKOUT
""",
    "no stash": "git stash\ngit stash -u\ngit stash pop\ngit stash -- app.py",
    "commit hooks": """
git commit --no-verify -m a
git commit -m a --no-verif
git commit -n
git commit -anm a
git merge --no-verify main
git -c core.hooksPath=/dev/null commit -m a
HUSKY=0 git commit -m a
export SKIP=ruff; git commit -m a
""",
    "Stay on fix": """
git checkout main
git checkout main --
git checkout -
git checkout -b other
git checkout -q HEAD~1
git checkout --detach
git switch main
git switch -c fix
git rebase main other
git worktree add /tmp/w
git symbolic-ref HEAD refs/heads/main
git bisect start
""",
    "branches, tags or history": """
git branch -D main
git branch -f main HEAD
git branch -m other
git branch -u origin/main
git tag v1
git update-ref refs/heads/main HEAD
git fetch . fix:main
git reflog expire --all
git gc --prune=now
""",
    "git settings": """
git config user.name A
git config core.hooksPath /dev/null
git config set a.b c
git config --unset a.b
cd /tmp && git config --global user.name A
git remote set-url origin x
GIT_CONFIG_COUNT=0 git fetch
unset GIT_CONFIG_COUNT; git fetch
git -c alias.p=push p
""",
    "not yours": """
git -C CHECKOUT commit -am a
cd CHECKOUT && git status
cd out; git reset --hard
git --git-dir=CHECKOUT/.git log
GIT_DIR=CHECKOUT/.git git add .
git --work-tree CHECKOUT checkout .
env -C CHECKOUT git add .
git -C .. init
git -C /srv/other commit
""",
    "person's own checkout": """
echo a > CHECKOUT/app.py
cd CHECKOUT && echo a >> app.py
d=CHECKOUT; touch "$d/a"
echo a | tee -a out/app.py
cp app.py CHECKOUT
cp -t CHECKOUT app.py
mv CHECKOUT/app.py .
sed -i.bak s/a/b/ CHECKOUT/app.py
rm -rf out/
rm -rf CHECKOUT/..
dd if=a of=CHECKOUT/b
{ echo a; } > CHECKOUT/a
""",
    "outside your worktree": "echo a > /etc/hosts\nrm ../../../helm.db\nmkdir -p /opt/a",
    "protected": """
echo a > db/migrations/2.sql
rm db/migrations/*
git rm db/migrations/1.sql
cp /tmp/uv.lock .
""",
    "must stay": """
rm -rf db
rm -rf .helm
mv db/migrations old
git rm -r db
git mv db old
""",
    "Helm's": "echo a > .helm/plan.md\ngit add -f .helm/plan.md\ngit clean -fdx",
    "git's own": "rm .git",
    "acts on the forge": """
gh pr merge 3 --admin
gh -R a/b pr create --title view
gh pr review --approve
gh api -X PUT repos/a/b/pulls/3/merge
gh api repos/a/b/pulls -f title=a
gh auth token
tea pr merge 3
""",
    "person's authority": """
helmctl approve shop
helmctl resume shop --answer --help
helmctl run - --detach
helmctl revise shop more
helmctl cancel shop
helmctl pause shop
helmctl attach shop
helmctl defaults set merge when_clean
helmctl defaults --dir . set merge when_clean
helmctl clean
helmctl memory add always
helmctl memory drain
helmctl issue x
helmctl epic x
helmctl schedule list
helmctl serve
helmctl watch --once
python3 -I -m helm_tools approve shop
python -mhelm_tools approve shop
python /opt/helm/helm_tools/__main__.py approve shop
env -i /opt/helm/bin/helmctl approve shop
uv run helmctl approve shop
sh -c 'helmctl status; helmctl approve shop'
""",
    "who you are": "env -u HELMCTL_RUN helmctl chat post hello",
    "person's processes": "pkill -f server\nkillall node",
    "after your stage": "echo make | at now\ncrontab jobs",
    "<<'EOF'": r"""
git commit -m "Rename `total` to `sum`"
git commit -m "Mention `git push`"
git commit -am "It costs $5"
git commit --message="Read $HOME first"
git commit -m Fix -m "Handle $(name) in templates"
helmctl chat post --to shop-1 "keep `old_api`"
""",
}
REFUSED_CASES = [
    *((line, reason) for reason, lines in REFUSED.items() for line in lines.strip().splitlines()),
    ("git commit -F - <<EOF\nRename `a`\nEOF", "<<'EOF'"),
    ("git add . && git commit -F - <<EOF\nIt costs $5\nEOF", "<<'EOF'"),
    ('git commit -m "$(cat <<EOF\nRename `a`\nEOF\n)"', "<<'EOF'"),
    ("cat <<EOF | helmctl chat post -\nkeep `a`\nEOF", "helmctl chat post --to SEAT - <<'EOF'"),
    ("git commit -F - <<'EOF' && git push\na\nEOF", "Only Helm pushes"),
    ("cat <<'EOF' > a; git push\na\nEOF", "Only Helm pushes"),
    ("cat > a <<'EOF'\na\nEOF\ngit push", "Only Helm pushes"),
    ("bash <<'EOF'\ngit push\nEOF", "Only Helm pushes"),
    ("git \\\n  push", "Only Helm pushes"),
    ("cat <<'EOF' > CHECKOUT/a\na\nEOF", "person's own checkout"),
]
PIECES = ["git", "commit", "-m", "cd", "rm", "sh -c", "env", "helmctl", "python", "<<", "<<EOF", "EOF", "\n"]
PIECES += [
    *"'\"`$(){}|&;<>\\~-=/ \0\ud800é",
    "$(",
    "--",
    "..",
    "x" * 5000,
    "cp",
    "mv",
    "timeout",
    "-C",
    "eval",
]


def bash(command, bounds):
    return judge(
        "Bash", {"command": command.replace("CHECKOUT", str(bounds.checkout))}, bounds.worktree, bounds
    )


def test_ordinary_work_is_allowed(bounds):
    assert {command: refusal for command in ALLOWED if (refusal := bash(command, bounds))} == {}


def test_each_refusal_gives_its_reason(bounds):
    answers = [(command, reason, bash(command, bounds)) for command, reason in REFUSED_CASES]
    assert [each for each in answers if each[1] not in (each[2] or "")] == []


def test_a_long_script_is_read_to_its_end(bounds):
    assert "Only Helm pushes" in bash("true && " * 2000 + "git push", bounds)


def test_no_jumble_of_shell_breaks_the_guard(bounds):
    chance = random.Random(1)
    known = ALLOWED + [command for command, _ in REFUSED_CASES]
    for _ in range(3000):
        words = chance.choice(known).split(" ")
        for _ in range(chance.randint(1, 5)):
            at = chance.randint(0, len(words))
            words[at : at + chance.randint(0, 2)] = chance.choices(PIECES, k=chance.randint(0, 2))
        refusal = bash(" ".join(words), bounds)
        assert refusal is None or refusal.strip()


@given(
    st.lists(st.sampled_from(["git push", "\n", "`git stash`", "$(helmctl run)", '"', ";", ")", "#", " "]))
)
def test_a_quoted_message_may_say_anything_and_hides_nothing_after_it(bounds, parts):
    message = "".join(parts)
    for commit in (f"git commit -m 'a{message}'", f"git commit -m \"$(cat <<'EOF'\na{message}\nEOF\n)\""):
        assert bash(commit, bounds) is None
        assert "no stash" in bash(f"{commit} && git stash", bounds)


@given(st.sampled_from(["Bash", "Write"]), st.none() | st.integers() | st.text() | st.lists(st.text()))
def test_no_malformed_input_breaks_the_guard(bounds, tool, value):
    refusal = judge(tool, {"command": value, "file_path": value}, "", bounds)
    assert refusal is None or refusal.strip()


@pytest.mark.parametrize(
    ("command", "test_command", "whole"),
    [
        ("python -m pytest -q", "python -m pytest -q", True),
        ("cd '/a b' && timeout 900 .venv/bin/pytest -xv --tb=short 2>&1 | tail", "python -m pytest -q", True),
        ("pytest ./tests/", "uv run pytest tests", True),
        ("CI=1 npm run test", "npm run build && npm test", True),
        ("go test -v -count=1 ./...", "go test ./... | tee log", True),
        ("pytest tests/test_a.py", "pytest", False),
        ("pytest -q -k signup", "pytest -q", False),
        ("go test ./cart", "go test ./...", False),
        ("git commit -m 'make test'", "make test", False),
        ("npm run build", "npm run build && npm test", False),
        ("none", "none", False),
    ],
)
def test_the_whole_suite_is_told_from_a_part(command, test_command, whole):
    assert is_whole_suite(command, test_command) is whole


@pytest.mark.parametrize(
    ("command", "cwd", "rest"),
    [
        ("make test", "/w", ""),
        ("cd '/w' && make test 2>&1 | tail -20", "/w/sub", " 2>&1 | tail -20"),
        ('make test; echo "exit: $?"', "/w", '; echo "exit: $?"'),
        ("make test", "/w/sub", None),
        ("make test-all", "/w", None),
        ("make test -j", "/w", None),
        ("git commit -am x && make test", "/w", None),
        ("make test | tee log", "/w", None),
        ("make test; echo $(touch a)", "/w", None),
    ],
)
def test_helm_stands_in_only_for_the_test_command_as_written(command, cwd, rest):
    assert after_test_command(command, "make test", Path(cwd), Path("/w")) == rest
