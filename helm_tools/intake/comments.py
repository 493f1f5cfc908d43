"""Helm's one comment on an issue. Strangers may read it, so it holds no path, cost or output."""

import hashlib

from helm_tools.forge.issues import Issues
from helm_tools.intake import links
from helm_tools.run import storage
from helm_tools.shared.locks import locked
from helm_tools.shared.templates import render
from helm_tools.store import events, facts

_SCOPE = "issue comments"


def put(issues: Issues, url: str, number: int, text: str) -> None:
    """It costs no request if the text is as Helm last wrote it."""
    digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
    if facts.get(_SCOPE, url) != digest:
        issues.comment(number, "status", text)
        facts.put(_SCOPE, url, digest)


def tell_of_run(issues: Issues, link: links.Link) -> None:
    """The run is read under the lock, so an older state never overwrites a newer one."""
    with locked(f"the comment on {link.source}"):
        if link.issue is None or links.of_source(link.source)[-1].run != link.run:
            return
        run = storage.load(link.run)
        why = next((event.text for event in events.read(run.id, kinds=["cancelled"])), "cancelled")
        put(issues, link.source, link.issue, render("issue_status.md.j2", run=run, link=link, why=why))
