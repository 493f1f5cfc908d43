"""What a policy must satisfy beyond its schema: each name in it must lead somewhere."""

from collections.abc import Iterator

from helm_tools.documents.fault import Fault, Field, quoted, suggestion
from helm_tools.documents.read import Data
from helm_tools.policy.model import THE_OWNER


def _named(data: Data) -> Iterator[tuple[Field, str | None, str]]:
    """Each place that names something, the name, and the section that must define it."""
    yield ("review", "route"), data.get("review", {}).get("route"), "routes"
    yield ("last_attempt_route",), data.get("last_attempt_route"), "routes"
    for name, stage in data.get("stages", {}).items():
        yield ("stages", name, "route"), stage.get("route"), "routes"
        for server in stage.get("mcp_servers", ()):
            yield ("stages", name, "mcp_servers"), server, "mcp_servers"
    for name, route in data.get("routes", {}).items():
        yield ("routes", name, "account"), route.get("account"), "accounts"
        for key in ("fallback", "round_robin"):
            for other in route.get(key, ()):
                yield ("routes", name, key), other, "routes"


def _names_exist(data: Data) -> Iterator[Fault]:
    for field, name, section in _named(data):
        defined = list(data.get(section, {}))
        # With no route of that name, "default" is the caller's own login.
        if name and name not in defined and (section, name) != ("routes", "default"):
            next_step = suggestion(name, defined) if defined else f"define it under {section}"
            yield Fault(field, f"{section} has no {quoted(name)}", next_step)


def _servers_can_start(data: Data) -> Iterator[Fault]:
    for name, server in data.get("mcp_servers", {}).items():
        if "command" not in server and "url" not in server:
            yield Fault(
                ("mcp_servers", name), "has neither a command nor a url", "copy its entry from .mcp.json"
            )


def _members_are_told_from_the_owner(data: Data) -> Iterator[Fault]:
    for name in data.get("members", {}):
        if name.casefold() in (THE_OWNER, "a person"):
            yield Fault(("members", name), "is what Helm's records call you", "use the member's own name")


def _codex_only_reviews(data: Data) -> Iterator[Fault]:
    routes = data.get("routes", {})
    uses = [(field, name) for field, name, section in _named(data) if section == "routes"]
    uses = [(field, name) for field, name in uses if field[0] not in ("review", "routes")]
    for field, first in [(("routes", "default"), "default"), *uses]:
        reached = [first]
        for name in reached:
            route = routes.get(name, {})
            reached += [
                n for key in ("round_robin", "fallback") for n in route.get(key, ()) if n not in reached
            ]
            if name and route.get("harness") == "codex":
                fact = (
                    f"{quoted(name)} has `harness: codex`, and Codex can only review: "
                    "the other stages need Claude Code's subagents and hooks"
                )
                yield Fault(field, fact, "give the route a name of its own, and use it only in review.route")


RULES = (_names_exist, _servers_can_start, _members_are_told_from_the_owner, _codex_only_reviews)
