"""Finds the tracked file that a runner means, though it may name a module or run in a subfolder."""

import re
from collections import defaultdict
from collections.abc import Iterable

_EXTENSION = re.compile(r"\.(?:py|java|kt|scala|cs|php|rb)$")


class Sources:
    def __init__(self, files: Iterable[str]) -> None:
        self._files = sorted(files, key=len)
        self._by_last_word: dict[str, list[str]] = defaultdict(list)
        for file in self._files:
            module = _EXTENSION.sub("", file).removesuffix("/__init__")
            self._by_last_word[re.split(r"[./]", module)[-1]].append(file)
        self._modules: dict[str, tuple[str, list[str]]] = {}
        self._paths: dict[str, str] = {}

    def within(self, folder: str) -> "Sources":
        return Sources(file for file in self._files if folder == "." or file.startswith(f"{folder}/"))

    def module(self, dotted: str) -> tuple[str, list[str]]:
        """`tests.test_a.Sums` as its file and the names after it. The file is empty if none fits."""
        if dotted not in self._modules:
            self._modules[dotted] = self._split(dotted.split("."))
        return self._modules[dotted]

    def _split(self, words: list[str]) -> tuple[str, list[str]]:
        for size in range(len(words), 0, -1):
            wanted = "." + ".".join(words[:size])
            for file in self._by_last_word.get(words[size - 1], []):
                dotted = "." + _EXTENSION.sub("", file).replace("/", ".")
                if dotted.endswith(wanted) and "." in file:
                    return file, words[size:]
        return "", words

    def path(self, name: str) -> str:
        """The tracked file whose path ends so, or nothing."""
        if name not in self._paths:
            ending = "/" + name.removeprefix("./")
            self._paths[name] = next((file for file in self._files if f"/{file}".endswith(ending)), "")
        return self._paths[name]
