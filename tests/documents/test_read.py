import json

import pytest

from helm_tools.documents.read import load_schema, read_content, read_data, read_file, read_prose
from helm_tools.run import artifacts
from tests.support.documents import PACKET, faults

MEANT = {
    "task": "Reject emails without a domain in the café form",
    "project_dir": "/srv/shop",
    "success_criteria": ["a@ is refused"],
    "constraints": [],
    "branch_name": "validate-email",
    "test_command": "python -m pytest -q",
    "pr_target": "main",
}
BLOCK_LIST = PACKET.replace(' ["a@ is refused"]', "\n  - a@ is refused")


def read(content):
    raw = content if isinstance(content, bytes) else content.encode()
    return read_content(raw, "p.yaml", load_schema("packet"))


def with_line(line):
    """The packet, with this last in place of any line for the same key."""
    key = line.partition(":")[0] + ":"
    return "".join(each for each in PACKET.splitlines(True) if not each.startswith(key)) + line + "\n"


SAVED = {
    **{
        name: PACKET.encode(name)
        for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
    },
    "crlf": PACKET.replace("\n", "\r\n"),
    "cr": PACKET.replace("\n", "\r"),
    "ctrl-z": PACKET + "\x1a",
    "markers": f"---\n{PACKET}...\n---\n",
    "fenced": f"```yaml\n{PACKET}```\n",
    "tab indent": BLOCK_LIST.replace("  -", "\t-"),
    "no-break spaces": BLOCK_LIST.replace("  - ", "\xa0\xa0-\xa0").replace(": ", ":\xa0"),
    "curly quotes": PACKET.replace("validate-email", "\u201cvalidate-email\u201d"),
    "key spellings": PACKET.replace("branch_name", "Branch-Name").replace("pr_target", "PRTarget"),
    "spaced key": PACKET.replace("test_command", "Test command"),
    "json": json.dumps(MEANT),
    "json with tabs": json.dumps({"$schema": "packet.schema.json", **MEANT}, indent="\t"),
    "json with comments": "// by hand\n" + json.dumps(MEANT).replace("{", '{ /* " */'),
    "json with colons on new lines": json.dumps(MEANT, separators=(",", "\n:")),
    "json with a last comma": json.dumps(MEANT, indent=2)[:-2] + ",\n}",
}


@pytest.mark.parametrize("how", SAVED)
def test_however_it_was_saved_it_reads_the_same(how):
    assert read(SAVED[how]) == MEANT


@pytest.mark.parametrize(
    ("line", "value"),
    [
        ("branch_name: 1.10", "1.10"),
        ("branch_name: no", "no"),
        ("branch_name: 007", "007"),
        ("branch_name: 2026-01-02", "2026-01-02"),
        ("test_command: true", "true"),
        ("test_command: make\xa0test", "make test"),
        ("constraints:\n  - one\n\t- two", ["one", "two"]),
        ("test_command: None", "none"),
        ("task: Fix it  # soon", "Fix it"),
        ('task: "Fix #12"  #1 priority', "Fix #12"),
        ("merge: Ask", "ask"),
        ("merge: When clean", "when_clean"),
        ("quick: Yes", True),
        ('quick: "false"', False),
        ("constraints:", []),
        ("constraints: no new dependency, ever", ["no new dependency, ever"]),
        ("constraints: |\n  - one\n  - two", ["one", "two"]),
        (
            "constraints:\n  - é is refused: with a message\n  -\n  - no",
            ["é is refused: with a message", "no"],
        ),
        ("protected_paths: ./a/**, b.lock", ["a/**", "b.lock"]),
        ('budget: {usd: "$20", minutes: 4h}', {"usd": 20, "minutes": 240}),
        ("budget:\n  USD: 2,50\n  minutes: 1e2", {"usd": 2.5, "minutes": 100}),
        ("budget: {usd: '1,200.50 USD', minutes: 010}", {"usd": 1200.5, "minutes": 10}),
        (
            "env:\n  Debug: yes\n  PORT: ${PORT_web}\n  NONE:",
            {"Debug": "yes", "PORT": "${PORT_web}", "NONE": ""},
        ),
        ("env: {<<: {A: 1, B: &two 2}, A: *two}", {"A": "2", "B": "2"}),
    ],
)
def test_a_value_reads_as_it_was_meant(line, value):
    assert read(with_line(line))[line.partition(":")[0]] == value


def test_json_keeps_emoji_and_the_digits_of_a_name():
    text = json.dumps(MEANT | {"task": "Fix 🐛"}).replace('"validate-email"', "1.10")
    assert read(text) == MEANT | {"task": "Fix 🐛", "branch_name": "1.10"}


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("task: Fix issue #12 in signup", 'line 7, task: YAML takes "#12" and the rest'),
        ("task: Fix: the form", "put the whole value in quotes"),
        ("task: [WIP] the form", "put the whole value in quotes"),
        ('task: "never closed', "line 7: is not valid YAML"),
        ('task: "a \\d"', "use single quotes"),
        ("task: a\x1b[0m", "line 7: holds a control character"),
        ('task: "a\\0"', "holds a NUL"),
        ("task: '  '", "line 7, task: has no value"),
        ("task: !!python/object/apply:os.getcwd []", "reads as a tag"),
        ("test_command: ! grep TODO", "reads as a tag"),
        ("test_command: [pytest, -q]", "needs text, and has a list"),
        ("protected_paths: *lock", "put the whole value in quotes"),
        ("success_criteria: []", "success_criteria: is empty"),
        ("constraints: [a, [b]]", "constraints[2]: needs text"),
        ("merge:", "has no value | write one of: when_clean, ask"),
        ("merge: clean", "did you mean when_clean?"),
        ("quick: maybe", "neither true nor false"),
        ("budget: 20", "write a value such as: {usd: 20, minutes: 240}"),
        ("budget: {usd: .inf}", 'budget.usd: ".inf" is not a number'),
        ("budget: {usd: 1e999}", "is not a number"),
        ("budget: {usd: nan}", "is not a number"),
        ("budget: {usd: true}", "is not a number"),
        ("budget: {usd: €20}", "is not a number of usd"),
        ("budget: {usd: 0}", "0 is too small | give more than 0"),
        ("budget: {usd: '1,200'}", "can be read in two ways | write 1200 or 1.2"),
        ("usd: 20", "indent it under budget"),
        ("env: {A-B: 1}", "is not a variable's name"),
        ("Branch-Name: other", "line 8, Branch-Name: is given twice, first on line 5"),
        ("---\ntask: Another", "holds a second document"),
    ],
)
def test_a_fault_says_where_and_what_to_do(line, said):
    (fault,) = faults(read, with_line(line))
    assert said in fault


def test_every_fault_comes_at_once_and_a_misspelt_key_is_one_fault():
    text = (
        PACKET.replace("branch_name", "brnach_name")
        .replace("/srv/", "")
        .replace("pr_target: main", "quick: 7")
    )
    assert faults(read, text) == [
        'p.yaml, line 2, project_dir: "shop" is not an absolute path | begin it with / or ~/',
        "p.yaml, line 5, brnach_name: is not a known key | did you mean branch_name?",
        'p.yaml, line 7, quick: "7" is neither true nor false | write true or false',
        "p.yaml, pr_target: is missing | write a value such as: main",
    ]


def test_json_faults_have_lines_too():
    text = json.dumps(MEANT, indent=1)
    assert "line 3, task: is given twice" in faults(read, text.replace('"project_dir"', '"task"'))[0]
    assert "line 3: is not valid JSON" in faults(read, text.replace('form",', 'form"'))[0]


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(40))
HOSTILE = {
    "large": (PACKET + "#" * 2**20, "is over 1 MB"),
    "deep json": ("[" * 100_000, "nested more than 20 levels"),
    "deep yaml": ("a: " + "{a: " * 100_000, "nested more than 20 levels"),
    "alias bomb": (BOMB, "once its aliases are expanded"),
    "text bomb": (f"a: &a {'x' * 500_000}\nb: [*a, *a, *a]", "once its aliases are expanded"),
    "alias cycle": ("a: &a [*a]", "alias of nothing"),
    "deep list": ("a: " + "[" * 100_000, "nested more than 20 levels"),
    "picture": (b"\x89PNG\r\n\x1a\n" + bytes(range(255)), "save it as UTF-8"),
    "windows-1251": (
        PACKET.replace(MEANT["task"], "Отклонять адреса без домена").encode("cp1251"),
        "p.yaml: is not text in UTF-8, UTF-16 or Windows-1252 | save it as UTF-8",
    ),
    "prose": ("Please fix the form", "needs keys and values"),
}


@pytest.mark.parametrize("kind", HOSTILE)
def test_what_cannot_be_a_document_is_refused_whole(kind):
    content, said = HOSTILE[kind]
    (fault,) = faults(read, content)
    assert said in fault


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("note", ["+1", "?!", "да.\n", "→ ✅\n", "Use `{usd: €20}`.\n", "修复表单\n", ""])
def test_a_short_note_keeps_its_characters(tmp_path, note, encoding):
    (tmp_path / "note").write_bytes(note.encode(encoding))
    assert read_prose(str(tmp_path / "note")) == note


def test_a_flood_of_faults_is_cut_short():
    found = faults(read, PACKET + "".join(f"key{number}: 1\n" for number in range(80)))
    assert len(found) == 51
    assert "has 30 more faults" in found[-1]


def test_a_file_that_cannot_be_read_says_why(tmp_path):
    assert "No such file" in faults(read_file, str(tmp_path / "absent"), {})[0]
    assert "Is a directory" in faults(read_file, str(tmp_path), {})[0]


def test_another_schema_can_hold_packets():
    plan = {"type": "object", "properties": {"packets": {"type": "array", "items": load_schema("packet")}}}
    assert read_data({"packets": [MEANT]}, "plan", plan) == {"packets": [MEANT]}
    assert (
        "plan, packets[2].task: has no value"
        in faults(read_data, {"packets": [MEANT, MEANT | {"task": None}]}, "plan", plan)[0]
    )


def test_an_edited_plan_is_decoded_like_any_other_file():
    artifacts.save("shop-0001", "plan.md", "The old plan.\n")
    artifacts.path_for_agents("shop-0001", "plan.md").write_bytes("Fix the café form.\r\n".encode("utf-16"))
    assert artifacts.take_edit("shop-0001", "plan.md") == "Fix the café form.\n"
