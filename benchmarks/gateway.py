"""Sends a review through LiteLLM's proxy to the scripted model, and prints which model Helm is told of.

    python -m venv /tmp/litellm && /tmp/litellm/bin/pip install 'litellm[proxy]'
    .venv/bin/python -m benchmarks.gateway /tmp/litellm/bin/litellm

Everything stays on loopback, with dummy keys. It is not part of CI.
"""

import json
import os
import socket
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from helm_tools.demo.model import ScriptedModel
from helm_tools.harness.model import ResolvedRoute
from helm_tools.policy.model import Policy, Review
from helm_tools.review.rules import family_blocker
from helm_tools.review.session import review
from helm_tools.shared.process import Tree
from tests.review.cases import Recorder, request_for, shop
from tests.support.programs import claude_program

AUTHOR = "claude-sonnet-4-5"
SERVING = "claude-haiku-4-5"  # the author's family, so the right answer is always `same_family`
KEY = "sk-dummy-gateway-key-for-a-scripted-model"
CASES = {"/v1/messages": ("second", "gpt-5", SERVING), "/anthropic/v1/messages": ("gpt-5",)}
OFFLINE = ("MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "AUTOROUTER_PRESETS", "BLOG_POSTS", "POLICY_TEMPLATES")


@contextmanager
def gateway(program: str, upstream: str, folder: Path) -> Iterator[str]:
    behind = {"model": f"anthropic/{SERVING}", "api_base": upstream, "api_key": "dummy"}
    models = [{"model_name": alias, "litellm_params": behind} for alias in CASES["/v1/messages"]]
    config = folder / "litellm.yaml"
    config.write_text(json.dumps({"model_list": models, "litellm_settings": {"telemetry": False}}))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    env = {f"LITELLM_LOCAL_{name}": "True" for name in OFFLINE} | {
        "HOME": str(folder),
        "PATH": os.environ["PATH"],
        "LITELLM_MASTER_KEY": KEY,
        "ANTHROPIC_API_BASE": upstream,
        "ANTHROPIC_API_KEY": "dummy",
    }
    argv = [program, f"--config={config}", "--host=127.0.0.1", f"--port={port}", "--telemetry=False"]
    log = folder / "litellm.log"
    with log.open("wb") as output, Tree(argv, cwd=folder, env=env, stdout=output) as tree:
        deadline = time.monotonic() + 300
        while not listens(port):
            if tree.keeper.poll() is not None or time.monotonic() > deadline:
                sys.exit(f"LiteLLM did not start:\n{log.read_text()[-3000:]}")
            time.sleep(0.5)
        yield f"http://127.0.0.1:{port}"


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def use_scratch_home(folder: Path) -> None:
    path = os.environ["PATH"]
    (folder / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.org\n")
    os.environ.clear()
    os.environ.update(
        HOME=str(folder),
        PATH=path,
        HELMCTL_HOME=str(folder / "state"),
        HELMCTL_CLAUDE=str(claude_program()),
        GATEWAY_KEY=KEY,
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC="1",
        CLAUDE_CODE_MAX_RETRIES="1",
    )


def main(program: str) -> None:
    policy = Policy(review=Review(require="cross_family"))
    with tempfile.TemporaryDirectory() as name, ScriptedModel(model=SERVING) as model:
        use_scratch_home(Path(name))
        repo = shop(Path(name, "shop"))
        with gateway(program, model.url, Path(name)) as url:
            print(f"{AUTHOR} wrote the change, and {SERVING} serves every review.")
            for path, alias in [(path, alias) for path, aliases in CASES.items() for alias in aliases]:
                route = ResolvedRoute("second", alias, url + path.removesuffix("/v1/messages"), "GATEWAY_KEY")
                result = review(request_for(repo, route=route, policy=policy), Recorder())
                told = result.outcome.served_models
                blocker = family_blocker([AUTHOR], told, policy)
                answer = result.verdict.verdict if result.verdict else result.problem
                print(
                    f"{path}, asked {alias}: {answer}; told {told}; {blocker.code if blocker else 'passes'}"
                )


if __name__ == "__main__":
    main(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__)
