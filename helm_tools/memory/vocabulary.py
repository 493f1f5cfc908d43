"""Turns a task into the ideas to look for, and an entry into the words that FTS5 indexes.

The lists are what selection knows of English, and of the words of programming in general.
"""

import re
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise

# They say nothing of a topic.
EMPTY = """
a about above after again against ago all almost already also although always am an and another any anyone
anything are aren around as at away back be because been before being below between both but by can cannot
could couldn d did didn do does doesn doing don done down during e each either else etc even ever every
everyone everything few for from g get gets getting got had has hasn have haven having he her here him his
how i if in instead into is isn it its itself just let lets like ll lot lots m many may maybe me might more
most much must my need needs neither never no nor not nothing now of off often on once one only onto or
other others our ours out over own per please quite rather re really s same seem seems shall she should
shouldn since so some someone something sometimes still stuff such t than that the their them then there
these they thing things this those though three through to too twice two under unless until up upon us ve
very via want wants was wasn we well were what whatever when whenever where whether which while who whole
whom whose why will with within without won would yet you your yours
"""

# Any task may use them, whatever it is about.
COMMON = """
able add allow appear apply ask bad begin behaviour behavior better big break bring broken bug build call
case change check clean code come convert correct create current cut day default delete different drop edit
empty end ensure entry error exist explain fail feature file find first fix folder full function give go
good handle handler help helper high hour implement improve include inside internal issue keep know large
last later leave line list little live load long look low main make mean method minute miss module month
move name new next number old open option page part pass people person place point problem project put py
raise read real refactor remove rename replace return right run say script second section see send set short
show side simple small sort split start stay step stop support sure swap take task tell test throw time tool
top try ts tsx turn txt type update use user value way week work write wrong year
"""

# Each line is one idea. A hyphen joins the words of a phrase.
ALIKE = """
login log-in logged-in signin sign-in logon authentication authenticate auth
logout log-out signout sign-out
signup sign-up register registration
2fa mfa two-factor totp otp
permission authorization authorisation access-control rbac
secret credential api-key
database db postgres postgresql mysql sqlite sql
migration migrate alembic schema-change column
cache caching cached redis memcached cdn
slow performance latency faster speed-up speed optimise optimize
oom out-of-memory memory-leak memory-limit
timeout time-out timed-out hang
race concurrency concurrent deadlock mutex
duplicate identical idempotent idempotency dedupe
flaky flake intermittent nondeterministic
e2e end-to-end playwright cypress selenium
mock stub fake
ci github-actions continuous-integration pipeline workflow
deploy deployment rollout roll-out
kubernetes k8s pod
docker container dockerfile
health-check healthcheck healthz liveness readiness
config configuration setting
env environment-variable env-var
dependency library package deps
upgrade bump
lint linter ruff eslint flake8
log logging logger
metric prometheus statsd
exception traceback stacktrace stack-trace crash
cron periodic scheduled nightly
worker background-job celery sidekiq queue
api endpoint rest-api
rate-limit throttle 429
pagination paginate paging
webhook web-hook callback
url link href
frontend front-end
backend back-end
css stylesheet styling
modal dialog popup pop-up
dropdown drop-down select-box combobox autocomplete
colour color
accessibility a11y wcag aria screen-reader
i18n translation translate localisation localization locale language
timezone time-zone utc tz
date datetime timestamp
image photo picture thumbnail
email e-mail mail
sms text-message
notification notify alert
spreadsheet excel xlsx csv
docs documentation readme
changelog release-notes
pr pull-request merge-request
repo repository
admin back-office staff
validate validation invalid
search searchable full-text
delete deletion erase erasure purge
gdpr privacy personal-data pii
money currency cents
price pricing
payment pay paid
cart basket
coupon voucher discount-code promo-code
discount promotion promo sale
shipping delivery shipment
stock inventory
vat tax
postcode zip-code postal-code
subscription subscriber subscribe
mobile ios android app
"""
MOST_IDEAS = 300
_WORD = re.compile(r"[^\W_]+")
_NAME = re.compile(r"(?<=[a-z,] )[A-Z][^\W_]+|\b[^\W_]+[A-Z][^\W_]*")
_HUMP = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])")
_UNSPACED = re.compile(r"[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]{2,}")
_EMPTY = frozenset(EMPTY.split())


@dataclass(frozen=True)
class Idea:
    """A word of the task, or two that stand together there."""

    words: str
    common: bool = False
    name: bool = False  # such as Stripe or CSV, which seldom means two things
    alike: tuple[str, ...] = ()

    @property
    def is_phrase(self) -> bool:
        return " " in self.words


def searchable(text: str) -> str:
    """`formatMoney` is also "format money", and a script that has no spaces is cut into pairs."""
    text = _UNSPACED.sub(lambda run: f" {' '.join(map(''.join, pairwise(run[0])))} ", text)
    parts = [split for word in _WORD.findall(text) if (split := _HUMP.sub(" ", word)) != word]
    return " ".join([text, *parts])


def ideas_in(text: str) -> list[Idea]:
    text = searchable(text[:20_000])
    names = {name.lower() for name in _NAME.findall(text)}
    ideas: dict[str, Idea] = {}
    for before, word in pairwise(["", *_WORD.findall(text.lower())]):
        if word not in _EMPTY:
            idea = Idea(word, _is_common(word), word in names, _alike().get(_root(word), ()))
            ideas.setdefault(_root(word), idea)
        pair = f"{before} {word}"
        alike = _alike().get(_root(pair), ())
        if alike or (before and not {before, word} & _EMPTY):
            common = _is_common(before) and _is_common(word) and not alike
            ideas.setdefault(_root(pair), Idea(pair, common, alike=alike))
        if len(ideas) >= MOST_IDEAS:
            break
    if all(idea.common for idea in ideas.values()):  # "run the tests" has nothing rarer to be about
        return [replace(idea, common=False) for idea in ideas.values()]
    return list(ideas.values())


def _root(words: str) -> str:
    """Enough of a stem to look a word up in the vocabulary. FTS5 does the stemming that matches entries."""
    return " ".join(
        re.sub(r"(?<=...)(?:e|y|(?<=(.))\1)$", "", re.sub(r"(?<=..)(?:ing|ied|ies|ed|(?<!s)s)$", "", word))
        for word in words.split()
    )


def _is_common(word: str) -> bool:
    return _root(word) in _common() or (word.isdigit() and len(word) < 3)


@cache
def _common() -> frozenset[str]:
    forms = COMMON.split()
    return frozenset(_root(form) for word in forms for form in (word, word.removesuffix("e") + "ing"))


@cache
def _alike() -> dict[str, tuple[str, ...]]:
    found: dict[str, tuple[str, ...]] = {}
    for line in ALIKE.splitlines():
        group = [word.replace("-", " ") for word in line.split()]
        for word in group:
            found[_root(word)] = (*found.get(_root(word), ()), *(each for each in group if each != word))
    return found
