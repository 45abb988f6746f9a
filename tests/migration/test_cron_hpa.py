import random
from datetime import timedelta
from zoneinfo import ZoneInfo

import pytest

from tests.migration.estates import (
    HALF_HOUR,
    INSTANTS,
    ZONES,
    assert_agrees,
    at,
    counts,
    cron,
    cron_hpa,
    cron_hpa_controller,
    imported,
    job,
    rules,
    said,
    scaled_object,
    thing,
)
from tidescale import Bounds

UP, DOWN = job("0 0 7 * * *", 4), job("0 0 19 * * *", 1)
DAYS = {
    "* * *": lambda wall: True,
    "? * 1-5": lambda wall: wall.weekday() < 5,
    "* * SAT,sun": lambda wall: wall.weekday() >= 5,
    "15 * *": lambda wall: wall.day == 15,
    "1,20 * ?": lambda wall: wall.day in (1, 20),
    "17-19 3 *": lambda wall: wall.month == 3 and 17 <= wall.day <= 19,
}


def in_utc(*jobs, **spec):
    return imported(cron_hpa(*jobs, **spec), cron_hpa_controller())


def model(jobs, zone, excluded=None, once=None):
    """Each job is an hour, a minute, its days and a size. A job sets the count, which stays until another does."""
    count, found = None, []
    for step in range(-45 * 48, len(INSTANTS)):
        wall = (INSTANTS[0] - timedelta(minutes=1) + step * HALF_HOUR).astimezone(ZoneInfo(zone))
        if not (excluded and DAYS[excluded](wall)):
            due = [
                size
                for hour, minute, days, size in jobs
                if (wall.hour, wall.minute) == (hour, minute) and DAYS[days](wall)
            ]
            [count] = due or [(once or {}).get(f"{wall:%F %T}", count)]
        found.append(count)
    return found[45 * 48 :]


def manifests(jobs, zone, excluded=None, once=None):
    written = [job(f"0 {minute} {hour} {days}", size) for hour, minute, days, size in jobs]
    written += [job(f"@date {when}", size) for when, size in (once or {}).items()]
    return cron_hpa(*written, excludeDates=excluded and [f"* * * {excluded}"]), cron_hpa_controller(zone)


@pytest.mark.parametrize("seed", range(40))
def test_the_counts_are_those_of_a_model_of_the_controller(seed):
    dice = random.Random(seed)
    zone, (hour, *hours) = dice.choice(ZONES), dice.sample(range(24), dice.randint(3, 6))
    jobs = [(each, dice.choice([0, 30]), dice.choice(list(DAYS)[:3]), n % 3) for n, each in enumerate(hours)]
    jobs[0] = (*jobs[0][:2], "? * 1-5", 0)
    once = {f"2027-03-{day} {hour:02}:00:00": day for day in dice.sample(range(10, 14), dice.randint(0, 2))}
    case = jobs, zone, dice.choice([None, "* * SAT,sun"]) if seed % 2 and jobs[1][2] == "* * *" else None, once
    result = imported(*manifests(*case))
    assert result.is_complete
    assert_agrees(result, counts(result), model(*case), [zone], days=7)


@pytest.mark.parametrize(
    ("jobs", "excluded", "once"),
    [
        ([(6, 0, "15 * *", 9), (18, 30, "1,20 * ?", 2)], None, None),
        ([(7, 0, "? * 1-5", 4), (19, 0, "* * *", 1), (9, 0, "15 * *", 9)], None, {"2027-03-15 12:00:00": 20}),
        ([(7, 0, "* * *", 4), (19, 0, "* * *", 1)], "17-19 3 *", {"2027-03-16 22:00:00": 20}),
        ([(7, 0, "* * *", 4), (19, 0, "* * *", 1)], "1,20 * ?", {"2027-03-20 12:00:00": 20}),
        ([(1, 0, "* * *", 1), (7, 0, "* * *", 4)], "15 * *", None),
    ],
)
def test_jobs_and_exclusions_on_dates_give_the_counts_of_the_model(jobs, excluded, once):
    result = imported(*manifests(jobs, "Asia/Kolkata", excluded, once))
    assert result.is_complete
    assert counts(result) == model(jobs, "Asia/Kolkata", excluded, once)


def test_it_is_converted_beside_keda_in_the_zone_that_its_controller_ships_with():
    result = imported(scaled_object(cron(), name="api"), cron_hpa(UP, DOWN))
    assert [at(result, f"2027-03-01 {time}") for time in ("10:59", "11:00", "23:00")] == [4, 1, 4]
    assert (len(result.scalers), result.is_complete) == (2, True)
    assert "Asia/Shanghai" in said(result, "to_do")


def test_the_zone_is_that_of_the_controller():
    for written, zone in (("Europe/Oslo", "Europe/Oslo"), ("", "UTC")):
        result = imported(cron_hpa(UP, DOWN), cron_hpa_controller(written))
        assert result.scalers[0].schedule.timezone == zone
        assert "Asia/Shanghai" not in said(result, "to_do")
    result = imported(cron_hpa(UP, DOWN), cron_hpa_controller(), cron_hpa_controller("Asia/Tokyo", "other"))
    assert (result.scalers, "Asia/Tokyo, UTC" in said(result, "not_carried_over")) == ((), True)


def test_five_fields_begin_with_seconds_as_in_the_controller():
    result = in_utc(job("0 7 * * *", 4), job("0 19 * * *", 1))
    assert [at(result, f"2027-03-01 03:{minute}") for minute in ("06", "07", "19")] == [1, 4, 1]
    assert "first field is seconds" in said(result, "differs")


def test_seconds_are_dropped_with_a_note_and_descriptors_are_read():
    result = in_utc(job("30 0 7 * * *", 4), job("@daily", 1))
    assert rules(result) == [{"name": "daytime", "start": "07:00", "end": "24:00", "replicas": 4}]
    assert "start of the minute" in said(result, "differs")


def test_a_job_that_runs_once_holds_from_its_next_time_unless_it_has_run():
    once = job("0 0 9 * * fri", 9, runOnce=True)
    result = in_utc(UP, DOWN, once)
    assert [at(result, f"2027-03-{when}") for when in ("05 09:00", "05 19:00", "12 09:00")] == [9, 1, 4]
    done = cron_hpa(UP, DOWN, once) | {"status": {"conditions": [once | {"state": "Succeed"}]}}
    for result in (imported(done), in_utc(UP, DOWN, job("@date 2020-10-27 21:54:00", 9))):
        assert [rule["replicas"] for rule in rules(result)] == [4]
        assert "jobs[2]" in said(result, "no_effect")


def test_with_only_dated_jobs_the_count_is_left_until_the_first_and_stays_after_the_last():
    result = in_utc(job("@date 2027-04-01 08:00:00", 9), job("@date 2027-04-02 08:00:00", 2))
    assert [at(result, f"{day} 09:00") for day in ("2027-03-31", "2027-04-01", "2031-01-01")] == ["original", 9, 2]


def test_through_an_autoscaler_the_sizes_are_floors_of_its_workload():
    reference = {"apiVersion": "autoscaling/v1", "kind": "HorizontalPodAutoscaler", "name": "bounds"}
    hpa = thing("autoscaling/v2", reference["kind"], "bounds", spec={"scaleTargetRef": {"name": "api"}})
    result = imported(cron_hpa(UP, DOWN, scaleTargetRef=reference), cron_hpa_controller(), hpa)
    assert [at(result, f"2027-03-01 {time}", name="api") for time in ("08:00", "20:00")] == [
        Bounds(min=4),
        Bounds(min=1),
    ]
    assert "minReplicas of HorizontalPodAutoscaler shop/bounds to 1" in said(result, "to_do")
    assert "is not in the files" in said(in_utc(UP, DOWN, scaleTargetRef=reference), "not_carried_over")
    assert "pins HorizontalPodAutoscaler shop/bounds" in said(imported(cron_hpa(UP, DOWN, name="api"), hpa), "differs")


@pytest.mark.parametrize(
    ("jobs", "excluded"), [((job("0 0 7 * * 1", 4), job("0 0 19 * * 5", 1)), "15 11 *"), ((UP, DOWN), "* 11 5")]
)
def test_exclusions_that_no_skip_can_say_are_listed_and_the_jobs_are_kept(jobs, excluded):
    result = in_utc(*jobs, excludeDates=[f"* * * {excluded}"])
    assert "excludeDates" in said(result, "not_carried_over")
    assert at(result, "2027-11-15 12:00") == 4


def test_an_exclusion_that_the_controller_cannot_read_had_no_effect():
    result = in_utc(UP, DOWN, excludeDates=["2027-11-15"])
    assert (result.is_complete, at(result, "2027-11-15 12:00")) == (True, 4)
    assert "excludeDates[0]" in said(result, "no_effect")


@pytest.mark.parametrize(
    ("jobs", "cause"),
    [
        ([UP, job("0 0 26 * * *", 1)], "jobs[1].schedule: '26' is not"),
        ([UP, job("60 0 19 * * *", 1)], "'60' is not"),
        ([UP, job("0 0 19 * * 7", 1)], "'7' is not"),
        ([UP, job("0 0 19 * * * 2027", 1)], "six fields"),
        ([UP, job("0 0 19 */2 * 1", 1)], "a step"),
        ([UP, job("0 0 19 31 2 *", 1)], "never fires"),
        ([UP, job("@every 1h", 1)], "controller's start"),
        ([UP, job("@date 2027-13-01 00:00:00", 1)], "not a date"),
        ([UP, job("30 0 7 * * 1", 1)], "same minute"),
        ([UP, job("0 0 7 1 * *", 1)], "same minute"),
        ([UP, DOWN, job("@date 2027-04-01 07:00:00", 9)], "same minute"),
        ([UP, DOWN, job("0 0 20 1 * *", 9), job("0 0 22 * * 5", 2)], "a rule has one end"),
        ([UP, job("0 * 8-20 * 1-11 *", 9)], "too often"),
        ([UP, {"name": "down", "schedule": "@daily"}], "targetSize: is missing"),
        ([DOWN], "same targetSize"),
        ([UP, DOWN] * 26, "50 jobs"),
    ],
)
def test_what_cannot_be_carried_over_is_listed_and_hides_nothing(jobs, cause):
    result = imported(cron_hpa(*jobs), cron_hpa(UP, DOWN, name="good"))
    assert [scaler.name for scaler in result.scalers] == ["shop-good"]
    assert cause in said(result, "not_carried_over")
