from fractions import Fraction

import pytest

from tidescale.capacity import parse_quantity
from tidescale.errors import InputError
from tidescale.plan.quantity import spelt, thousandths

SPELLINGS = [
    *("1", "+1", "1.", ".5", "0.1", "100m", "0.1m", "1100000u", "5n", "1k", "1.5M", "2G", "3T", "1P", "1E"),
    *("1Ki", "1.5Mi", "0.75Gi", "1Ti", "1Pi", "1Ei", "12e6", "12E6", "7e-1", "1e+3", "1288490188800m", "0"),
    *(2, 0.1, 0.07, 1e-05, 9007199254740993),
]


@pytest.mark.parametrize(
    ("written", "exact"),
    [
        ("500m", Fraction(1, 2)),
        (0.1, Fraction(1, 10)),
        ("1.5Gi", 1_610_612_736),
        ("1E", 10**18),
        ("1E3", 1000),
        ("-2k", -2000),
        ("9007199254740993", 2**53 + 1),
    ],
)
def test_a_quantity_is_exact(written, exact):
    assert parse_quantity(written) == exact


def test_each_spelling_means_what_the_api_server_stores_for_it(other_sandbox):
    requests = [
        {"name": f"c{n}", "image": "a", "resources": {"requests": {"cpu": one}}} for n, one in enumerate(SPELLINGS)
    ]
    body = {"metadata": {"name": "sizes"}, "template": {"spec": {"containers": requests}}}
    stored = other_sandbox.api.create("/api/v1/namespaces/default/podtemplates?dryRun=All", body)
    canonical = [one["resources"]["requests"]["cpu"] for one in stored["template"]["spec"]["containers"]]
    assert canonical != SPELLINGS
    assert list(map(thousandths, SPELLINGS)) == [parse_quantity(one) * 1000 for one in canonical]


@pytest.mark.parametrize("written", ["", "1GB", "1 Gi", "1gi", "1K", "1,5", "Mi", "1e", "1e9999", "٣", True, "9" * 200])
def test_what_kubernetes_would_refuse_is_refused(written):
    with pytest.raises(InputError, match=r"is not a quantity\. Write one like"):
        parse_quantity(written)


def test_an_amount_is_never_negative_and_is_capped():
    with pytest.raises(InputError, match="is negative"):
        thousandths("-1m")
    assert thousandths("1e999") == (2**63 - 1) * 1000


@pytest.mark.parametrize("written", ["1500m", "2", "1024", "512Mi", "1500M", "100001"])
def test_a_message_spells_an_amount_as_people_do(written):
    assert spelt(thousandths(written)) == written
