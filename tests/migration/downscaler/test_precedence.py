import functools
import random
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from tests.migration.estates import (
    HALF_HOUR,
    INSTANTS,
    ZONES,
    assert_agrees,
    at,
    counts,
    downscaler,
    imported,
    namespace,
    rules,
    said,
    takers,
    workload,
)

DAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]
GO = "gokubedownscaler:1"
OFFICE = "Mon-Fri 08:00-18:00 UTC"
PERIODS = ("upscale-period", "downscale-period")
FLAGS = {"uptime": "default-uptime", "downtime": "default-downtime"}


@functools.cache
def parsed(item):
    if item[0].isdigit():
        return datetime.fromisoformat(item[:25]), datetime.fromisoformat(item[26:])
    days, times, zone = item.split()
    first, last = map(DAYS.index, days.split("-"))
    days = {day for day in range(7) if (first <= day <= last if first <= last else day >= first or day <= last)}
    return days, *(int(time[:2]) * 60 + int(time[3:]) for time in times.split("-")), ZoneInfo(zone)


def within(instant, text, wraps=False):
    if text in ("always", "never", "true", "false"):
        return text in ("always", "true")
    for span in map(parsed, text.split(",")):
        if len(span) == 2:
            found = span[0] <= instant < span[1]
        else:
            days, start, end, zone = span
            wall = instant.astimezone(zone)
            minute = wall.hour * 60 + wall.minute
            found = wall.weekday() in days and (
                not end <= minute < start if wraps and start > end else start <= minute < end
            )
        if found:
            return True
    return False


def python_wants(instant, own, place, flags):
    """True for up, False for down, and None for no change."""
    if any(
        "exclude-until" in level and instant < datetime.fromisoformat(level["exclude-until"]) for level in (own, place)
    ):
        return True
    if within(instant, place.get("force-uptime", "false")):
        return True
    if within(instant, place.get("force-downtime", "false")):
        return False
    settings = flags | place | own
    if any(settings.get(name, "never") != "never" for name in PERIODS):
        up, down = (within(instant, settings.get(name, "never")) for name in PERIODS)
        return None if up == down else up
    return within(instant, settings.get("uptime", "always")) and not within(instant, settings.get("downtime", "never"))


def go_wants(instant, *levels):
    def inside(level, name):
        return within(instant, level.get(name, "never"), wraps=True)

    forcing = next((level for level in levels if "force-uptime" in level or "force-downtime" in level), {})
    if inside(forcing, "force-uptime") or inside(forcing, "force-downtime"):
        return inside(forcing, "force-uptime")
    for level in levels:
        if "downtime" in level:
            return not inside(level, "downtime")
        if "uptime" in level:
            return inside(level, "uptime")
        if PERIODS[0] in level:
            up, down = (inside(level, name) for name in PERIODS)
            return None if up == down else up
    return None


def some_spans(dice, zones, dated=True):
    def span():
        if dated and dice.random() < 0.2:
            start = INSTANTS[dice.randrange(1200)].replace(minute=0).astimezone(ZoneInfo(dice.choice(ZONES)))
            return f"{start.isoformat()}-{(start + timedelta(hours=dice.randint(5, 200))).isoformat()}"
        times = sorted(dice.sample(range(49), 2), reverse=dice.random() < 0.2)
        start, end = (f"{half // 2:02}:{half % 2 * 30:02}" for half in times)
        return f"{dice.choice(DAYS)}-{dice.choice(DAYS)} {start}-{end} {dice.choice(zones)}"

    return ",".join(span() for _ in range(dice.randint(1, 3)))


def some_settings(seed, is_go):
    """Those of a workload, its namespace and the controller."""
    dice = random.Random(seed)
    zones = dice.sample(ZONES, dice.choice([1, 1, 2]))
    levels = own, place, _ = {}, {}, {"uptime": some_spans(dice, zones)}
    for level in (own, place):
        for name in dice.sample(["uptime", "downtime"], dice.randint(0, 1 if is_go else 2)):
            level[name] = dice.choice([some_spans(dice, zones)] * 6 + ["always", "never"])
    for level in levels:
        if dice.random() < 0.3:
            level["downtime-replicas"] = dice.choice("0129")
    if seed % 4 == 0:
        level = dice.choice([own, place])
        for name in ("uptime", "downtime") * is_go:
            level.pop(name, None)
        for name, sure in zip(PERIODS, ("Mon-Tue 06:00-09:00", "Thu-Fri 17:00-22:00"), strict=True):
            level[name] = f"{sure} {zones[0]},{some_spans(dice, zones[:1], dated=False).split(',')[0]}"
    else:
        for name in dice.sample(["force-uptime", "force-downtime"], dice.randint(0, 1 if is_go else 2)):
            dice.choice([own, place])[name] = some_spans(dice, zones)
        if not is_go and dice.random() < 0.3:
            dice.choice([own, place])["exclude-until"] = "2027-03-17T12:00:00Z"
    return levels


def manifests(own, place, flags, is_go=False):
    def annotations(level):
        return {key.replace("downtime-r", "downscale-r") if is_go else key: value for key, value in level.items()}

    args = [f"--{FLAGS.get(name, name)}={value}" for name, value in flags.items()]
    controller = downscaler(*args, image=GO) if is_go else downscaler(*args)
    return controller, namespace("shop", annotations(place)), workload("web", annotations(own))


@pytest.mark.parametrize("is_go", [False, True], ids=["python", "go"])
@pytest.mark.parametrize("seed", range(40))
def test_the_counts_are_those_of_a_model_of_the_downscaler(seed, is_go):
    own, place, flags = levels = some_settings(seed, is_go)
    asleep = min(7, int((flags | place | own).get("downtime-replicas", 0)))
    is_up, theirs = True, []
    for step in range(-7 * 48, len(INSTANTS)):
        wish = (go_wants if is_go else python_wants)(INSTANTS[0] + step * HALF_HOUR, *levels)
        is_up = is_up if wish is None else wish
        theirs.append(7 if is_up else asleep)
    result = imported(*manifests(*levels, is_go))
    # A namespace's periods can overlap so that its other workloads would never wake, which is refused.
    others = {(go_wants if is_go else python_wants)(instant, {}, place, flags) for instant in INSTANTS}
    assert result.is_complete == (others != {None, False})
    assert_agrees(result, counts(result), theirs[7 * 48 :], ZONES)


def test_uptime_and_the_downtime_that_says_the_same_share_one_scaler():
    downtime = "Mon-Fri 00:00-08:00 UTC, Mon-Fri 18:00-24:00 UTC, Sat-Sun 00:00-24:00 UTC"
    result = imported(workload("web", {"uptime": OFFICE}), workload("api", {"downtime": downtime}))
    assert rules(result) == [
        {"name": "weekday daytime", "days": ["mon-fri"], "start": "08:00", "end": "18:00", "replicas": "original"}
    ]
    assert [target.name for target in result.scalers[0].targets] == ["api", "web"]


def test_a_span_over_midnight_never_matches_in_the_python_version():
    result = imported(workload("web", {"downtime": "Mon-Fri 20:00-06:00 UTC"}))
    assert not result.scalers
    assert "never matches" in said(result, "no_effect")


@pytest.mark.parametrize("times", ["08:00-26:00", "25:00-06:00", "08:60-18:00", "08:00-18:75"])
def test_a_time_that_the_go_version_refuses_is_refused(times):
    result = imported(downscaler(f"--default-uptime=Mon-Fri {times} UTC", image=GO), workload())
    assert not result.scalers
    assert "GoKubeDownscaler refuses the time" in said(result, "not_carried_over")


@pytest.mark.parametrize(
    ("image", "times", "window"),
    [
        ("py-kube-downscaler", "08:00-26:00", ("08:00", "24:00")),
        ("py-kube-downscaler", "08:90-18:00", ("09:30", "18:00")),
        (GO, "08:00-24:30", ("08:00", "24:00")),
    ],
)
def test_a_time_out_of_range_that_the_tool_reads_is_read_in_its_way_with_a_note(image, times, window):
    result = imported(downscaler(f"--default-uptime=Mon-Fri {times} UTC", image=image))
    [rule] = rules(result)
    assert ((rule["start"], rule["end"]), result.is_complete) == (window, True)
    assert "is not a time of day" in said(result, "differs")


@pytest.mark.parametrize("is_go", [False, True], ids=["python", "go"])
@pytest.mark.parametrize(("share", "count"), [("50%", 4), ("1%", 1), ("0%", 0), ("100%", 7)])
def test_a_percentage_of_replicas_becomes_a_share_that_is_rounded_up(share, count, is_go):
    result = imported(*manifests({"uptime": OFFICE, "downtime-replicas": share}, {}, {}, is_go))
    assert (min(counts(result)), max(counts(result)), result.is_complete) == (count, 7, True)
    assert ("only to disruption budgets" in said(result, "differs")) == (count < 7)


def test_dated_periods_sleep_from_one_until_the_other():
    down, up = (f"2027-04-{day}T10:00:00+00:00-2027-04-{day}T11:00:00+00:00" for day in ("01", "05"))
    [rule] = rules(imported(workload("web", {"downscale-period": down, "upscale-period": up})))
    assert (rule["start"], rule["end"], rule["replicas"]) == ("2027-04-01 10:00+00:00", "2027-04-05 10:00+00:00", 0)


def test_go_reads_open_ended_spans_and_an_opt_in():
    controller = downscaler("-default-uptime", OFFICE, "-explicit-include=true", image=GO)
    result = imported(controller, workload("web", {"exclude": "false", "force-downtime": "from 2027-03-02T00:00:00Z"}))
    assert (at(result, "2027-03-01 09:00"), at(result, "2031-03-04 09:00")) == ("original", 0)
    assert not takers(result, "api")


@pytest.mark.parametrize(
    ("image", "own", "minutes"), [("kube-downscaler", "60", 1), ("kube-downscaler", "3600", 15), (GO, "1h", 60)]
)
def test_a_workload_shortens_the_grace_and_only_in_go_lengthens_it(image, own, minutes):
    result = imported(downscaler(image=image), workload("web", {"uptime": OFFICE, "grace-period": own}))
    assert result.scalers[0].grace == timedelta(minutes=minutes)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"uptime": "weekdays 9-5"}, "is not a time span"),
        ({"uptime": "Mon-Fri 08:00-18:00"}, "DEFAULT_TIMEZONE"),
        ({"downtime-replicas": "101%"}, "from 0% to 100%"),
        ({"downtime-replicas": "half"}, "whole number"),
        ({"downscale-period": "Mon-Fri 19:00-20:00 UTC"}, "no upscale-period follows"),
        ({"downscale-period": OFFICE, "upscale-period": "Sun-Sun 08:00-09:00 CET"}, "mix zones"),
    ],
)
def test_a_workload_with_settings_that_cannot_be_carried_over_is_left_alone(settings, cause):
    result = imported(downscaler(f"--default-uptime={OFFICE}"), workload("web", settings))
    assert cause in said(result, "not_carried_over")
    assert not takers(result, "web")
    assert takers(result, "api")
