"""Gitea's server: its paging, and who may write."""

from helm_tools.forge.hosted.api import Api
from helm_tools.forge.hosted.reply import Json, Reply, login_of
from helm_tools.forge.hosted.server import Server


class GiteaApi(Api):
    def _page(self, number: int) -> dict[str, int]:
        return {"limit": 50, "page": number}

    def _has_more(self, reply: Reply, page: list[Json]) -> bool:
        """Some routes send no link, some filter after paging, and a server may cap a page lower."""
        return bool(page)


class GiteaServer(Server):
    product = "Gitea"
    client = GiteaApi

    def _seems_to_write(self, login: str) -> bool:
        """Only an administrator may ask. Assignees are the writers, and any team that reads pull requests."""
        if login not in map(login_of, self.main.optional(self.path("assignees")) or ()):
            return False
        reply = self.main.read(self.path("teams"))
        if reply.status == 405:  # it belongs to a person, so it has no teams
            return True
        if not reply.ok:
            return False
        writers = [team for team in reply.data if _writes_code(team)]
        return len(writers) == len(reply.data) or any(
            self.main.optional(f"/teams/{team['id']}/members/{login}") for team in writers
        )


def _writes_code(team: Json) -> bool:
    access = (team.get("permission"), (team.get("units_map") or {}).get("repo.code"))
    return access[0] in ("admin", "owner") or access[1] in ("write", "admin", "owner")
