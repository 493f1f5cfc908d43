"""Turns epics and schedules into the store's JSON, and back."""

import json
from typing import TypeVar

import msgspec

from helm_tools.shared.errors import HelmError
from helm_tools.store.db import store_file

Record = TypeVar("Record")


def encode(record: object) -> str:
    return json.dumps(msgspec.to_builtins(record))


def decode(text: str, kind: type[Record], name: str) -> Record:
    try:
        return msgspec.convert(json.loads(text), kind)
    except ValueError as error:
        message = f"the record of {name} in {store_file()} is damaged: {error}"
        raise HelmError(
            message, "restore the store from a backup; no run is affected", code="store"
        ) from None
