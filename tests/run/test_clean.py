"""`helmctl clean` prunes old logs, and keeps those that are recent or that a run needs."""

import json
import os

from helm_tools.run.tidy import prune_logs
from helm_tools.shared.paths import state_subdir
from helm_tools.store.db import query


def folder_with_log(kind, name, *, old=True, run=None):
    folder = state_subdir(kind, name)
    log = folder / "a.log"
    log.write_text("output")
    if run is not None:
        query("INSERT INTO receipts VALUES (?, ?, '', '', ?, '')", [name, run, json.dumps({"log": str(log)})])
    for path in (folder, log) if old else (folder,):
        os.utime(path, (0, 0))
    return folder


def test_old_logs_go_unless_a_run_names_them(scratch_home):
    stale = {folder_with_log("proofs", "shop-1", run=""), folder_with_log("reviews", "abc")}
    kept = {
        folder_with_log("proofs", "shop-12", old=False, run=""),
        folder_with_log("proofs", "shop-3", run="shop-7f3a"),
        folder_with_log("proofs", "checkout-12-abcd_fgh"),
        folder_with_log("reviews", "def", old=False),
    }
    assert set(prune_logs(dry_run=True)) == stale
    assert all(folder.exists() for folder in stale)
    prune_logs(dry_run=False)
    assert {folder for folder in stale | kept if folder.exists()} == kept
    assert {row["id"] for row in query("SELECT id FROM receipts")} == {"shop-12", "shop-3"}
