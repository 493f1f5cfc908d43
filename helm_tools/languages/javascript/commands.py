"""Drafts a JavaScript project's commands, for npm, pnpm, Yarn or Bun."""

import posixpath
import re
from dataclasses import replace

from helm_tools.languages.common.project import Commands, Tree

MANIFEST = "package.json"
_LOCKS = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
    "npm-shrinkwrap.json": "npm",
}
# Neither form writes a lock file, which would end up in the pull request.
INSTALL = {
    "npm": ("npm ci", "npm install --no-package-lock"),
    "pnpm": ("pnpm install --frozen-lockfile", "pnpm install --no-lockfile"),
    "yarn": ("yarn install --frozen-lockfile", "yarn install --no-lockfile"),
    "bun": ("bun install --frozen-lockfile", "bun install --no-save"),
}
_EVERY_PACKAGE = {
    "npm": "npm test --workspaces --if-present",
    "pnpm": "pnpm --recursive --no-bail test",
    "yarn": "yarn workspaces run test",
    "bun": "bun run --filter '*' test",
}


def infer_commands(tree: Tree) -> Commands | None:
    manager = _manager(tree)
    found = _install_and_test(tree, manager)
    if not (found and _tests_need_a_build(tree)):
        return found
    setup = " && ".join(filter(None, [found.setup, f"{manager} run build"]))
    why = "; ".join(filter(None, [found.setup_source, "the tests import what the build makes"]))
    return replace(found, setup=setup, setup_source=why)


def _tests_need_a_build(tree: Tree) -> bool:
    """They import the package, whose entry point is not committed, and no script builds it on the way."""
    main = tree.manifest(MANIFEST, "main")
    if not (isinstance(main, str) and tree.manifest(MANIFEST, "scripts", "build")):
        return False
    main = posixpath.normpath(main)
    earlier = (str(tree.manifest(MANIFEST, "scripts", name)) for name in ("prepare", "pretest", "test"))
    if tree.first(main, f"{main}.js", f"{main}/index.js") or any("build" in each for each in earlier):
        return False
    built = re.escape(main.partition("/")[0])
    return tree.mentions(rf"(require\(|from )[\"']\.\.(/|/{built}(/.*)?)?[\"']", "test/*", "tests/*")


def _install_and_test(tree: Tree, manager: str) -> Commands | None:
    if not (test := _test(tree, manager)):
        return None
    lock = tree.first(*(name for name, owner in _LOCKS.items() if owner == manager))
    if lock:
        install = "yarn install --immutable" if _is_modern_yarn(tree, manager) else INSTALL[manager][0]
        return Commands(*test, install, f"{lock} is {manager}'s")
    if _is_workspace(tree) or any(
        tree.manifest(MANIFEST, key) for key in ("dependencies", "devDependencies")
    ):
        install = "yarn install" if _is_modern_yarn(tree, manager) else INSTALL[manager][1]
        return Commands(*test, install, f"{MANIFEST} has dependencies, and there is no lock file")
    return Commands(*test)


def _manager(tree: Tree) -> str:
    declared = str(tree.manifest(MANIFEST, "packageManager")).partition("@")[0]
    if declared in INSTALL:
        return declared
    return _LOCKS.get(tree.first(*_LOCKS) or "", "pnpm" if "pnpm-workspace.yaml" in tree.files else "npm")


def _is_modern_yarn(tree: Tree, manager: str) -> bool:
    declared = str(tree.manifest(MANIFEST, "packageManager"))
    return manager == "yarn" and (".yarnrc.yml" in tree.files or bool(re.match(r"yarn@[2-9]", declared)))


def _is_workspace(tree: Tree) -> bool:
    return "pnpm-workspace.yaml" in tree.files or bool(tree.manifest(MANIFEST, "workspaces"))


def _test(tree: Tree, manager: str) -> tuple[str, str] | None:
    for name in ("test", "test:ci", "test:unit"):
        script = tree.manifest(MANIFEST, "scripts", name)
        # `npm init` writes a script that only fails, and one that watches never ends.
        if script and not re.search(r"no test specified|--watch(All)?(\s|$)", str(script)):
            is_short = name == "test" and manager != "bun"  # `bun test` is Bun's own runner
            return f"{manager} {'' if is_short else 'run '}{name}", f'the "{name}" script in {MANIFEST}'
    if _is_workspace(tree) and tree.mentions('"test" *:', f"*/{MANIFEST}"):
        modern = "yarn workspaces foreach --all run test" if _is_modern_yarn(tree, manager) else None
        return modern or _EVERY_PACKAGE[manager], 'the workspace\'s packages have "test" scripts'
    scripts = ("*.js", "*.mjs", "*.cjs", "*.ts")
    for runner, command in (("node", "node --test"), ("bun", "bun test")):
        if MANIFEST in tree.files and tree.mentions(f"[\"']{runner}:test[\"']", *scripts):
            return command, f"the tests import {runner}:test"
    return None
