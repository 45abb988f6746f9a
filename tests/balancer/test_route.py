from dataclasses import fields, replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tidescale.balancer.haproxy import render
from tidescale.balancer.route import MOST_SLOTS, Route, read_balance, read_health_path, read_mode, read_port
from tidescale.errors import InputError

WEB = Route(80, 8080, "web.shop.svc.cluster.local", 8000, 4, health_path="/healthz", certificate="/tls/tls.crt")


@pytest.mark.parametrize(
    ("read", "value", "normal"),
    [
        (read_port, 1, 1),
        (read_port, " 80", 80),
        (read_port, 65535.0, 65535),
        (read_mode, "TCP", "tcp"),
        (read_balance, "LeastConn", "leastconn"),
        (read_health_path, None, None),
        (read_health_path, "/Healthz?full=1&a=%20b", "/Healthz?full=1&a=%20b"),
    ],
)
def test_a_value_is_read_into_its_normal_form(read, value, normal):
    assert repr(read(value)) == repr(normal)


@pytest.mark.parametrize("value", [0, -1, 65536, 80.5, True, None, "", "http", "1e999", float("nan"), 10**400, [80]])
def test_what_is_not_a_port_is_refused(value):
    with pytest.raises(InputError, match=r"is not a port\. Write a whole number from 1 to 65535"):
        read_port(value)


@pytest.mark.parametrize(
    ("read", "value", "fix"),
    [
        (read_mode, "HTTPS", "give a tls_secret"),
        (read_mode, "udp", "Write http or tcp"),
        (read_balance, "round-robin", "Did you mean 'roundrobin'?"),
        (read_balance, None, "Write roundrobin, leastconn, random or source"),
        (read_health_path, "healthz", "Start it with a slash"),
        (read_health_path, 200, "Start it with a slash"),
        (read_health_path, "/a b", "write it as %20"),
        (read_health_path, "/100%", "write it as %25"),
        (read_health_path, "/é", "write it as %C3%A9"),
        (read_health_path, "/" + "a" * 1024, "shorter"),
    ],
)
def test_a_refusal_names_the_fix(read, value, fix):
    with pytest.raises(InputError) as refusal:
        read(value)
    assert fix in str(refusal.value)


def test_a_route_keeps_normal_forms():
    assert replace(WEB, port="80", slots=4.0, host="Web.shop.svc.cluster.local.", mode="HTTP") == WEB


def test_a_route_reports_every_bad_field_at_once():
    with pytest.raises(InputError) as refusal:
        replace(WEB, host="10.0.0.1", slots=MOST_SLOTS + 1, certificate="tls.crt")
    assert [problem.field for problem in refusal.value.problems] == ["host", "slots", "certificate"]


@pytest.mark.parametrize("field", [field.name for field in fields(Route)])
def test_no_field_takes_text_that_means_something_to_haproxy(field):
    for text in ("\n daemon", "\rx", "'", '"', "#", " x", "\tx", "\\", "${HOME}", "%[src]", "\0"):
        with pytest.raises(InputError, match=f"^{field}: "):
            replace(WEB, **{field: f"{getattr(WEB, field)}{text}"})


@pytest.mark.parametrize("field", ["host", "health_path", "certificate"])
def test_a_final_newline_is_refused(field):
    with pytest.raises(InputError):
        replace(WEB, **{field: f"{getattr(WEB, field)}\n"})


@given(st.sampled_from(["host", "health_path", "certificate"]), st.text(max_size=3) | st.text("a/.%2$'\"#\\ \n"))
def test_whatever_text_is_accepted_adds_no_line_word_quote_or_comment(field, text):
    try:
        route = replace(WEB, **{field: getattr(WEB, field) + text})
    except InputError:
        return

    def shape(route):
        return [(len(line.split()), *map(line.count, "'\"#\\")) for line in render([route]).splitlines()]

    assert shape(route) == shape(WEB)
