"""The table of the stand-in's routes, and what a handler gets."""

import re
from dataclasses import dataclass, field

from tests.support.github.state import Refusal

ROUTES = []
REPO = "/repos/{owner}/{repo}"


def route(verb, path, status=200):
    """`path` is written as in GitHub's description. A handler gets its variables after owner and repo."""
    pattern = re.sub(r"\{\w+\}", "([^/]+)", path.replace("{branch}", "(.+?)"))

    def register(handler):
        ROUTES.append((re.compile(f"{verb} {pattern}"), f"{verb} {path}", status, handler))
        return handler

    return register


@dataclass
class Call:
    github: object
    login: str
    path: str
    query: dict
    body: dict | None
    repo: object = None
    status: int = 200
    headers: dict = field(default_factory=dict)

    def page(self, items):
        size, number = min(int(self.query.get("per_page", 30)), 100), int(self.query.get("page", 1))
        if number * size < len(items):
            self.headers["Link"] = f'<{self.github.api_url}{self.path}?page={number + 1}>; rel="next"'
        return items[(number - 1) * size : number * size]

    def need_push(self):
        if not self.repo.may_push(self.login):
            raise Refusal(403, "Must have push access")

    def text(self):
        if len(text := self.body.get("body", "")) > 65536:
            raise Refusal(422, "Validation Failed", "body is too long (maximum is 65536 characters)")
        return text
