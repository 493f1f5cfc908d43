import shutil

import pytest

from helm_tools.shared.runtime import PLUGIN_PARTS
from tests.support.programs import ROOT


@pytest.fixture(scope="session")
def plugin(tmp_path_factory):
    """The plugin without the checkout's environments, which an install would copy too."""
    folder = tmp_path_factory.mktemp("plugin") / "helm plugin"
    for name in (*PLUGIN_PARTS, "bin", "helm_tools", "monitors"):
        shutil.copytree(ROOT / name, folder / name)
    return folder
