"""Reads cron lines, intervals, times and zones, and says when a schedule fires next."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError

from helm_tools.documents.fault import nearest, quoted
from helm_tools.shared.errors import BadInput

LONGEST_SECONDS = 10 * 366 * 86400
_UNITS = {"week": 604800, "day": 86400, "hour": 3600, "minute": 60, "second": 1}
_SPELLINGS = {
    spelling: seconds
    for unit, seconds in (_UNITS | {"hr": 3600, "min": 60, "sec": 1}).items()
    for spelling in (unit, f"{unit}s", unit[0])
}
_PART = r"(\d{1,12}(?:\.\d+)?) *([a-z]+) *"
_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}


@dataclass(frozen=True)
class Timing:
    """With neither a cron line nor an interval, it fires once."""

    zone: str
    cron: str | None = None
    every_seconds: float | None = None

    @property
    def repeats(self) -> bool:
        return bool(self.cron or self.every_seconds)


def read_timing(
    now: float,
    *,
    cron: str | None = None,
    every: str | None = None,
    at: str | None = None,
    delay: str | None = None,
    zone: str | None = None,
) -> tuple[Timing, float]:
    """The timing, and when it first fires. `at` or `delay` beside `every` says when the first is."""
    times = [each for each in (cron, at, delay) if each is not None]
    if len(times) > 1 or (cron is not None and every is not None) or (not times and every is None):
        raise BadInput("a schedule needs one way to say when", "give one of --cron, --every, --at and --in")
    timing = Timing(
        zone=_zone(zone),
        cron=None if cron is None else _cron(cron),
        every_seconds=None if every is None else _seconds(every),
    )
    if at is not None:
        return timing, _moment(at, ZoneInfo(timing.zone), now)
    first = now + _seconds(delay) if delay is not None else following(timing, now, now)
    if first is None:
        raise BadInput(f"the cron line {quoted(str(cron))} never fires", "check its day and month")
    return timing, first


def following(timing: Timing, last: float, now: float) -> float | None:
    """The first time after `now`. An interval keeps step with `last`, however many were missed."""
    if timing.every_seconds:
        return last + (max(now - last, 0) // timing.every_seconds + 1) * timing.every_seconds
    if not timing.cron:
        return None
    moments = CronSim(timing.cron, datetime.fromtimestamp(now, ZoneInfo(timing.zone)))
    # In the hour that the clocks repeat, the next time on the wall may be one that has passed.
    return next((stamp for moment in moments if (stamp := moment.timestamp()) > now), None)


def in_words(timing: Timing) -> str:
    if timing.cron:
        return f"{CronSim(timing.cron, datetime.now()).explain()} ({timing.zone})"
    if not (seconds := timing.every_seconds):
        return "Once"
    unit = next((unit for unit, size in _UNITS.items() if seconds % size == 0), "second")
    count = seconds / _UNITS[unit]
    return f"Every {unit}" if count == 1 else f"Every {count:g} {unit}s"


def _zone(name: str | None) -> str:
    if name is None:
        import tzlocal

        try:
            name = tzlocal.get_localzone_name() or "UTC"
        except (LookupError, ValueError, OSError):
            raise BadInput("this machine's time zone has no name", "give one: --tz Europe/Berlin") from None
    known = {each.lower(): each for each in available_timezones()}
    if (wanted := name.strip().lower().replace(" ", "_")) in known:
        return known[wanted]
    near = nearest(wanted, sorted(known, key=len, reverse=True))
    hint = f"did you mean {known[near]}?" if near else "give a name such as Europe/Berlin or UTC"
    raise BadInput(f"{quoted(name)} is not a time zone", hint)


def _cron(text: str) -> str:
    line = _NICKNAMES.get(text.strip().lower(), " ".join(text.split()))
    try:
        if len(line.split()) != 5:  # cronsim would read a sixth field, at the front, as seconds
            raise CronSimError("it needs five fields")
        CronSim(line, datetime.now())
    except (CronSimError, ValueError) as error:
        next_step = "write minute, hour, day, month and weekday, in quotes: '0 3 * * mon-fri'"
        raise BadInput(f"{quoted(text)} is not a cron line: {str(error).lower()}", next_step) from None
    return line


def _seconds(text: str) -> float:
    typed = text.strip().lower()
    typed = f"1{typed}" if typed in _UNITS else typed
    parts = re.findall(_PART, typed) if re.fullmatch(f"(?:{_PART})+", typed) else []
    if not parts or any(unit not in _SPELLINGS for _, unit in parts):
        raise BadInput(f"{quoted(text)} is not a length of time", "write it as 30m, 6h, 1h30m, 2d or 1w")
    seconds = sum(float(number) * _SPELLINGS[unit] for number, unit in parts)
    if not 1 <= seconds <= LONGEST_SECONDS:
        raise BadInput(f"{quoted(text)} is out of range", "give from one second to ten years")
    return seconds


def _moment(text: str, zone: ZoneInfo, now: float) -> float:
    """A time of day alone means the next one."""
    today = datetime.fromtimestamp(now, zone)
    try:
        if clock := re.fullmatch(r"(\d\d?):(\d\d)", text.strip()):
            moment = today.replace(hour=int(clock[1]), minute=int(clock[2]), second=0, microsecond=0)
            moment += timedelta(days=moment <= today)
        else:
            moment = datetime.fromisoformat(text.strip())
        stamp = moment.replace(tzinfo=moment.tzinfo or zone).timestamp()
    except (ValueError, OverflowError):
        raise BadInput(f"{quoted(text)} is not a time", "write it as 09:30, or '2031-01-31 09:30'") from None
    if not now < stamp <= now + LONGEST_SECONDS:
        fact = "has passed" if stamp <= now else "is over ten years away"
        raise BadInput(f"{quoted(text)} {fact}", f"it is now {today:%Y-%m-%d %H:%M} in {zone.key}")
    return stamp
