"""The board: one page from `status/board/`, and the JSON routes behind it. It needs the extra `web`."""

from importlib.util import find_spec

HOW_TO_GET = "install Helm with its extra `web`, or `pip install pygraphviz starlette uvicorn` beside Helm"


def is_installed() -> bool:
    return all(map(find_spec, ("pygraphviz", "starlette", "uvicorn")))
