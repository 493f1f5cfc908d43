"""A Django project on a real PostgreSQL server, whose .env points at the development database."""

import threading

import pytest

from helm_tools.demo.script import bash
from helm_tools.draft.defaults import remember
from helm_tools.git.repo import Repo
from tests.projects import person
from tests.projects.postgres import postgres
from tests.support import repos, runs
from tests.support.model import scripted_model
from tests.support.runs import CHANGED, committing

MANAGE = """\
import os
import sys

from django.core.management import execute_from_command_line

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "settings")
execute_from_command_line(sys.argv)
"""
# The file wins over the environment, as with `load_dotenv(override=True)`.
SETTINGS = """\
import os
from pathlib import Path
from urllib.parse import urlsplit

os.environ.update(line.split("=", 1) for line in Path(".env").read_text().splitlines())
SECRET_KEY = os.environ["SIGNING"]
INSTALLED_APPS = ["stock"]
DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
url = urlsplit(os.environ["DATABASE_URL"])
place = {"NAME": url.path[1:], "USER": url.username, "HOST": url.hostname, "PORT": url.port}
DATABASES = {"default": {"ENGINE": "django.db.backends.postgresql", **place}}
"""
MODELS = "from django.db import models\n\n\nclass Item(models.Model):\n    price = models.IntegerField()\n"


def case(name, *lines):
    body = "".join(f"        {line}\n" for line in ("Item.objects.create(price=2)", *lines))
    head = "from django.test import TestCase\n\nfrom stock.models import Item\n\n\n"
    return f"{head}class {name.title()}(TestCase):\n    def test_{name}(self):\n{body}"


def feature(name, expression, wanted):
    check = case(name, f"from stock.{name} import {name}", f"self.assertEqual({name}(), {wanted})")
    code = f"from stock.models import Item\n\n\ndef {name}():\n    return {expression}\n"
    return {f"stock/{name}.py": code, f"stock/test_{name}.py": check}


FILES = {
    "manage.py": MANAGE,
    "settings.py": SETTINGS,
    "requirements.txt": "django\npsycopg[binary]\n",
    ".gitignore": ".env\n__pycache__/\n",
    "stock/__init__.py": "",
    "stock/models.py": MODELS,
    "stock/test_items.py": case("items", "self.assertEqual(Item.objects.count(), 1)"),
}
FEATURES = {
    "Add up the prices": feature("total", "sum(item.price for item in Item.objects.all())", 2),
    "Count the stock": feature("count", "Item.objects.count()", 1),
    "Also find the dearest": feature("dearest", "Item.objects.latest('price').price", 2),
}
EMPTY_THE_TABLE = (
    "python manage.py shell -c 'from stock.models import Item; print(Item.objects.all().delete())'"
)


@pytest.fixture
def server(monkeypatch):
    with postgres() as started:
        person.put_on_path(monkeypatch, started.programs)
        started.ask("postgres", "CREATE DATABASE shop_dev")
        started.ask("shop_dev", "CREATE TABLE stock_item AS SELECT 1 AS id, 99 AS price")
        yield started


def implementer():
    """Each waits until the other has a database, and then empties the one that its .env names."""
    both = threading.Barrier(2, timeout=200)

    def step(request):
        if request.turn == 0 and request.visit == 0:
            both.wait()
        task = next(task for task in reversed(FEATURES) if task in request.text)
        return [bash(EMPTY_THE_TABLE), committing(FEATURES[task]), CHANGED][request.turn]

    return step


@pytest.mark.timeout(900)
def test_two_runs_at_once_leave_the_development_database_as_it_was(tmp_path, server):
    checkout = runs.project(tmp_path, FILES)
    dotenv = f"SIGNING=plain\nDATABASE_URL={server.address('shop_dev')}\n"
    repos.write(checkout, {".env": dotenv})
    first = person.types(checkout, "packet", "draft", "Add up the prices")
    assert "manage.py test" in first.stdout
    assert "will have no .env" in first.stderr
    repos.write(checkout, {".worktreeinclude": ".env\n"})
    second = person.types(checkout, "packet", "draft", "Add up the prices")
    assert "does not replace DATABASE_URL" in second.stderr
    assert "shop_dev" not in second.stdout + second.stderr

    where = f"-h 127.0.0.1 -p {server.port} -U shop"
    for name, value in {
        "env.DATABASE_URL": server.address("${HELMCTL_RUN}"),
        "test_command": "python manage.py test --noinput -v 2",  # with the Django that is installed here
        # Neither can run twice.
        "setup_command": f"createdb {where} $HELMCTL_RUN && python manage.py migrate --run-syncdb",
        "teardown_command": f"dropdb {where} $HELMCTL_RUN",
    }.items():
        remember(Repo(checkout), name, (value,))
    databases, logged = server.databases(), len(server.log.read_text())

    with scripted_model({"implementation": implementer()}) as model:
        started = [person.asks_for(checkout, task, "--detach") for task in list(FEATURES)[:2]]
        one, other = map(person.run_id, started)
        person.types(checkout, "wait", one)
        person.types(checkout, "revise", one, "Also find the dearest")
        person.types(checkout, "wait", other)
        person.types(checkout, "approve", one)
        person.types(checkout, "approve", other)

    assert [each.stderr for each in started] == ["", ""]
    assert [runs.status(each)["state"] for each in (one, other)] == ["merged", "merged"]
    assert all(
        "def " in runs.on_target(checkout, f"stock/{name}.py") for name in ("total", "count", "dearest")
    )
    emptied = [request.news for request in model.requests_of("implementation") if request.turn == 1]
    assert ["(0, {})" in news for news in emptied] == [True] * 3, emptied
    runs.until(lambda: not runs.processes_of())
    assert server.databases() == databases
    assert "teardown_command failed" not in runs.all_logs()
    connections = server.log.read_text()[logged:]
    assert all(f"database=test_{each}" in connections for each in (one, other))
    assert "shop_dev" not in connections
    assert server.ask("shop_dev", "SELECT * FROM stock_item") == [(1, 99)]
    assert (checkout / ".env").read_text() == dotenv
