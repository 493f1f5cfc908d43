"""Whatever release 0.1.0 offered to programs is still there. Additions are free."""

import json
import re

import pytest

from tests.released.helm import lost

# Run in the release alone, whose modules never move.
COMMANDS = """
import click, json
from helm_tools.cli.main import helmctl

def walk(command, path):
    options = [each for each in command.params if isinstance(each, click.Option) and not each.hidden]
    yield path, {flag: not each.is_flag for each in options for flag in (*each.opts, *each.secondary_opts)}
    context = click.Context(command)
    for name in command.list_commands(context) if isinstance(command, click.Group) else ():
        if not (inner := command.get_command(context, name)).hidden:
            yield from walk(inner, [*path, name])

print(json.dumps(list(walk(helmctl, []))))
"""
SCRIPTED_MODEL = """
import inspect, json
from helm_tools.demo import model, script

def described(thing):
    if not callable(thing):
        return []
    return [[p.name, p.kind.name, p.default is p.empty] for p in inspect.signature(thing).parameters.values()]

found = {
    name: thing
    for module in (model, script)
    for name, thing in vars(module).items()
    if name[0] != "_" and getattr(thing, "__module__", "").startswith("helm_tools.")
}
with model.ScriptedModel() as served:
    found |= {f"model.{name}": getattr(served, name) for name in ("url", "requests", "requests_of")}
request = script.Request({}, {})
found |= {f"request.{name}": None for name in dir(request) if name[0] != "_"}
print(json.dumps({name: described(thing) for name, thing in found.items()}))
"""


def test_commands_and_flags(released, today):
    commands = released.python(COMMANDS)
    assert len(commands) > 70
    gone = []
    for path, flags in commands:
        done = today.call(*path, "--help")
        assert done.returncode == 0, done.stderr
        listed = re.findall(
            r"^  (-[\w-]+(?:(?:, | / )-[\w-]+)*)( \S)?", done.stdout.partition("\nOptions:")[2], re.M
        )
        takes_a_value = {flag: bool(value) for names, value in listed for flag in re.split(", | / ", names)}
        gone += [(*path, flag) for flag, value in flags.items() if takes_a_value.get(flag) is not value]
    assert gone == []


def test_routes(released, today):
    routes = re.findall(r"^\| `(GET|POST) (/api/\S+)`", (released.root / "docs/board.md").read_text(), re.M)
    assert len(routes) > 30

    def replies(helm):
        with helm.board() as send:
            for method, path in routes:
                with send(method, path, json={} if method == "POST" else None, stream=True) as reply:
                    codes = [] if reply.ok else [error["code"] for error in reply.json()["errors"]]
                    assert "no_route" not in codes, path
                    yield method, path, reply.status_code, reply.headers["content-type"], codes[:1]

    before = list(replies(released))
    assert list(replies(today)) == before


def codes_in(page):
    """The first column of each table of codes."""
    tables = re.findall(r"^\| (?:Code|Blocker|Flag)s? \|.*\n((?:\|.*\n)+)", page.read_text(), re.M)
    return {
        code
        for table in tables
        for cell in re.findall(r"^\|([^|]*)", table, re.M)
        for code in re.findall(r"`(\w+)`", cell)
    }


def test_stop_codes(released, today):
    codes = {code for page in released.root.glob("docs/*.md") for code in codes_in(page)}
    assert len(codes) > 80
    manual = "".join(page.read_text() for page in today.root.glob("docs/*.md"))
    assert sorted(code for code in codes if f"`{code}`" not in manual) == []

    def spelled_out(helm):
        source = "".join(file.read_text() for file in helm.root.glob("helm_tools/**/*.py"))
        return {code for code in codes if f'"{code}"' in source}

    assert spelled_out(released) - spelled_out(today) == set()


def offered(node, schema, at=""):
    """Each key and each listed value that a schema allows, by its path."""
    if not isinstance(node, dict):
        return
    if node.get("$ref", "").startswith("#/$defs/"):
        yield from offered(schema["$defs"][node["$ref"].rpartition("/")[2]], schema, at)
    yield from (f"{at}={value}" for value in node.get("enum", []))
    for key, inner in node.get("properties", {}).items():
        yield f"{at}.{key}"
        yield from offered(inner, schema, f"{at}.{key}")
    for inner in (
        node.get("items"),
        node.get("additionalProperties"),
        *node.get("anyOf", []),
        *node.get("oneOf", []),
    ):
        yield from offered(inner, schema, at)


@pytest.mark.parametrize("name", ["defaults", "packet", "plan", "policy", "status", "verdict"])
def test_keys_of_files_and_of_the_status(released, today, name):
    old, new = (
        json.loads((helm.root / f"schemas/{name}.schema.json").read_text()) for helm in (released, today)
    )
    assert set() < set(offered(old, old))
    assert set(offered(old, old)) - set(offered(new, new)) == set()
    promised, demanded = (
        (old, new) if name == "status" else (new, old)
    )  # Helm writes a status, and reads the rest
    assert set(promised.get("required", [])) <= set(demanded.get("required", []))


def test_the_scripted_model(released, today):
    old, new = released.python(SCRIPTED_MODEL), today.python(SCRIPTED_MODEL)
    assert {"ScriptedModel", "bash", "verdict", "request.news"} <= old.keys()
    for name in old.keys() - {"Player"}:
        assert name in new
        kept = [each for each in new[name] if each in old[name]]
        added = [each for each in new[name] if each not in old[name]]
        assert (kept, [each for each in added if each[2] and "VAR" not in each[1]]) == (old[name], []), name


def test_the_comparison_sees_a_loss_and_allows_an_addition():
    old = {"runs": [{"id": "a", "cost": 1}, {"id": "b", "cost": 2}]}
    assert lost(old, {"runs": [{"id": "c"}, {"id": "b", "cost": 2, "x": 0}, {"id": "a", "cost": 1}]}) == []
    assert lost(old, {"runs": [{"id": "a", "cost": 1}, {"id": "b"}]}) == [".runs[].cost is gone"]
    assert lost(old, {"runs": []}) != []
    assert lost(old, {"runs": [{"id": "z", "cost": 0.5}]}, values=False) == []
    assert lost(old, {"runs": [{"id": "z", "cost": "1"}]}, values=False) != []
