"""One handle on a project whose origin is the local forge, the GitHub stand-in or a real Gitea.

    with project_on("gitea", tmp_path, {"a.py": "..."}, policy={"limits": {"repairs": 1}}) as site:
        helmctl("run", packet_for(site.project))
        site.set_check(site.pulls()[0].head, "ci", "red", log="...")

Inside the block, the environment and the policy file are set for Helm, in this process and its children.
`site.py` lists what a person can do.
"""

import os
from contextlib import ExitStack, contextmanager
from unittest import mock

from tests.support.forges.gitea import GiteaSite
from tests.support.forges.github import GitHubSite
from tests.support.forges.local import LocalSite
from tests.support.forges.site import COLLEAGUE, OWNER, STRANGER, WORKER, eventually
from tests.support.gitea import gitea
from tests.support.github.server import GitHub
from tests.support.repos import new_repo

__all__ = ["COLLEAGUE", "HOSTED", "KINDS", "OWNER", "STRANGER", "WORKER", "eventually", "project_on"]

KINDS = ("local", "github", "gitea")
HOSTED = ("github", "gitea")


@contextmanager
def project_on(kind, folder, files, policy=None, worker=False):
    """Helm logs in as OWNER. With `worker`, a hosted forge's policy also names the account WORKER."""
    project = new_repo(folder / "shop", files)
    with ExitStack() as stack:
        if kind == "local":
            site = LocalSite(project)
        elif kind == "github":
            site = GitHubSite(project, stack.enter_context(GitHub(folder / "github")), worker)
        else:
            site = GiteaSite(project, gitea(), worker)
        stack.enter_context(mock.patch.dict(os.environ, site.env, HELMCTL_POLICY=str(site.policy_file)))
        site.write_policy(policy or {})
        yield site
