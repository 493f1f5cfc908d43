"""GitHub's server, with the little of GraphQL that REST cannot replace."""

from functools import cached_property

from helm_tools.forge.hosted.api import Api, Reply
from helm_tools.forge.hosted.server import Server
from helm_tools.shared.data import Json, mapping

COPILOT = "copilot-pull-request-reviewer[bot]"  # its comments on lines come from the login "Copilot"


class GitHubServer(Server):
    product = "GitHub"

    def trusts(self, login: str) -> bool:
        return (login == COPILOT and "copilot" in self._trusted_bots) or super().trusts(login)

    def graphql(self, api: Api, query: str, **variables: object) -> Reply:
        url = api.url.removesuffix("/v3") + "/graphql"
        return api.send("POST", url, {"query": query, "variables": variables})

    @cached_property
    def has_graphql(self) -> bool:
        return self.graphql(self.worker, "query { viewer { login } }").ok

    def ask(self, kind: str, number: int, fields: str, after: str | None = None) -> Json | None:
        """Fields of a `pullRequest` or an `issue`. None if GraphQL does not give them."""
        owner, name = self.full_name.split("/")
        cursor = ", $after: String" if "$after" in fields else ""
        query = (
            f"query($owner: String!, $name: String!, $number: Int!{cursor}) "
            f"{{ repository(owner: $owner, name: $name) {{ {kind}(number: $number) {{ {fields} }} }} }}"
        )
        paging = {"after": after} if cursor else {}
        reply = self.graphql(self.main, query, owner=owner, name=name, number=number, **paging)
        return mapping(reply.data, "data", "repository", kind) or None

    def _seems_to_write(self, login: str) -> bool:
        return login in (self.login(self.main), self.login(self.worker))


def succeeded(reply: Reply) -> bool:
    return reply.ok and isinstance(reply.data, dict) and not reply.data.get("errors")
