"""The board: one page from `status/board/`, and the JSON routes behind it. It needs the extra `web`."""

from importlib.util import find_spec

HOW_TO_GET = "install Helm with its extra `web`, or run `pip install starlette uvicorn` in Helm's environment"


def is_installed() -> bool:
    return all(map(find_spec, ("starlette", "uvicorn")))
