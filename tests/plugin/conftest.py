import shutil

import pytest

from tests.support.programs import ROOT


@pytest.fixture(scope="session")
def plugin(tmp_path_factory):
    """The plugin without the checkout's environments, which an install would copy too."""
    folder = tmp_path_factory.mktemp("plugin") / "helm plugin"
    for name in (".claude-plugin", "agents", "bin", "helm_tools", "hooks", "monitors", "skills", "status"):
        shutil.copytree(ROOT / name, folder / name)
    return folder
