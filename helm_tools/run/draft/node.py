"""Infers a JavaScript project's commands, for npm, pnpm, Yarn and Bun."""

import re

from helm_tools.run.draft.tree import Commands, Tree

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
_INSTALL = {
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


def node_commands(tree: Tree) -> Commands | None:
    manager = _manager(tree)
    if not (test := _test(tree, manager)):
        return None
    lock = tree.first(*(name for name, owner in _LOCKS.items() if owner == manager))
    if lock:
        install = "yarn install --immutable" if _is_modern_yarn(tree, manager) else _INSTALL[manager][0]
        return Commands(*test, install, f"{lock} is {manager}'s")
    if _is_workspace(tree) or any(
        tree.manifest(MANIFEST, key) for key in ("dependencies", "devDependencies")
    ):
        install = "yarn install" if _is_modern_yarn(tree, manager) else _INSTALL[manager][1]
        return Commands(*test, install, f"{MANIFEST} has dependencies, and there is no lock file")
    return Commands(*test)


def _manager(tree: Tree) -> str:
    declared = str(tree.manifest(MANIFEST, "packageManager")).partition("@")[0]
    if declared in _INSTALL:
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
