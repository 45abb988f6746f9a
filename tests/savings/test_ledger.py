import random
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from tidescale.savings.ledger import LARGEST, LaterFormatError, Ledger, read_ledger, write_ledger
from tidescale.savings.rates import Rate
from tidescale.savings.statement import Account, draw_up
from tidescale.timeline.period import Period

BERLIN = ZoneInfo("Europe/Berlin")
BEGIN = datetime(2027, 1, 1, tzinfo=BERLIN)
HOUR = 3600
# As this format's first release wrote it: 3 replicas of 250m and 512 MiB slept for 10 hours.
FORMAT_1 = (
    '{"format":1,"name":"staging","owner":"staging-1","stack":"shop/test","timezone":"Europe/Berlin","since":179913'
    '6000,"rates":"eJyrrgUAAXUA+Q==","entries":[[1799100000,1799103600,false,"eJyrVirOyC9Qsoo21jE3NdAxNDU20zEAwdhaA'
    'GiuBvM="],[1799103600,1799136000,false,"eJyrVirOyC9Qsoo21jE3NdAxNDU20zEAwdhaAGiuBvM="]]}'
)


def new_ledger():
    return Ledger("staging", "staging-1", "shop/test", BERLIN.key, int(BEGIN.timestamp()))


def statement(ledger, start, end, by="namespace"):
    period = Period(start.astimezone(UTC), end.astimezone(UTC), BERLIN)
    return draw_up([Account(read_ledger(write_ledger(ledger)), ledger.since)], period, by, end)


@pytest.mark.parametrize("seed", range(20))
def test_however_full_it_gets_each_months_sum_is_that_of_its_hours(seed):
    rng, ledger, hourly = random.Random(seed), new_ledger(), []
    largest = rng.choice([3_000, 12_000, LARGEST])
    while len(hourly) < 100 * 24:
        saved = None if largest == LARGEST and rng.random() < 0.1 else {name: rng.randrange(4) for name in "ab"}
        rates = None if saved is None else {name: Rate(count) for name, count in saved.items() if count}
        ledger = ledger.with_rates(int(BEGIN.timestamp()) + len(hourly) * HOUR, rates).trimmed(largest)
        hourly += [saved] * rng.randrange(1, 40)
    ledger = ledger.with_rates(int(BEGIN.timestamp()) + len(hourly) * HOUR, None).trimmed(largest)
    assert len(write_ledger(ledger)) <= largest
    for month in (1, 2, 3):
        start, end = BEGIN.replace(month=month), BEGIN.replace(month=month + 1)
        hours = hourly[slice(*(int(one.timestamp() - BEGIN.timestamp()) // HOUR for one in (start, end)))]
        found = statement(ledger, start, end)
        expected = {name: sum(hour[name] for hour in hours if hour) for name in "ab"}
        assert {name: one.saved.replicas for name, one in found.rows} == pytest.approx(expected)
        assert (found.unknown_hours, found.is_estimate) == (hours.count(None), False)


def test_13_months_of_500_namespaces_fit_and_older_ones_go():
    """10,000 workloads, whose sums differ each night. It is trimmed once a month here, and by each pass in use."""
    rng, ledger, expected = random.Random(1), new_ledger(), 0
    names = [f"team-{rng.getrandbits(64):x}" for _ in range(500)]
    for day in range(450):
        evening = BEGIN + timedelta(days=day, hours=12)
        rates = {name: Rate(rng.randrange(20, 99), rng.randrange(99_000), rng.randrange(999_000)) for name in names}
        ledger = ledger.with_rates(int(evening.timestamp()), rates).with_rates(int(evening.timestamp()) + 10 * HOUR, {})
        ledger = ledger.trimmed() if day % 30 == 29 else ledger
        expected += 10 * sum(rate.saved for rate in rates.values()) * (f"{evening:%Y-%m}" == "2027-02")
    assert (f"{evening:%Y-%m}", len(write_ledger(ledger)) <= LARGEST) == ("2028-03", True)
    february = statement(ledger, BEGIN.replace(month=2), BEGIN.replace(month=3))
    assert (february.total.saved.replicas, len(february.rows)) == (pytest.approx(expected), 500)
    assert statement(ledger, BEGIN, BEGIN.replace(month=2)).total is None
    assert statement(ledger, BEGIN.replace(month=2), BEGIN.replace(month=2, day=9)).is_estimate


def test_the_stored_format_opens():
    total = statement(read_ledger(FORMAT_1), BEGIN, BEGIN.replace(month=2)).total.saved
    assert (total.replicas, total.cores, total.gibibytes) == pytest.approx((30, 7.5, 15))
    with pytest.raises(LaterFormatError):
        read_ledger(FORMAT_1.replace('"format":1', '"format":2'))


@pytest.mark.parametrize("text", ["", "[]", "{}", "[" * 9999, FORMAT_1[:-9], FORMAT_1.replace("Berlin", "Nowhere")])
def test_a_garbled_one_is_refused(text):
    with pytest.raises(ValueError):  # noqa: PT011
        read_ledger(text)
