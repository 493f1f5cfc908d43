from helm_tools.cli.run_view import show_all
from helm_tools.run import registry, storage
from helm_tools.run.follow import refresh
from helm_tools.store.db import transaction
from tests.support import runs
from tests.support.records import new_run


def test_a_thousand_queued_runs_have_no_process_and_bury_nothing(no_slot, capsys):
    runs.set_policy(**no_slot)
    with transaction():
        for number in range(1000):
            storage.create(new_run(id=f"shop-{number:04}", created_at=number + 1))
    assert refresh() == []
    assert runs.processes_of() == []
    show_all(registry.statuses(), everything=False)
    shown = capsys.readouterr().out
    assert all(text in shown for text in ("busy", "shop-0000", "and 990 more queued"))
    assert shown.count("\n") < 40
