"""The real Apprise, and receivers on loopback."""

import json
import os
import re
from datetime import timedelta

import pytest

from tests.harness.namespace import eventually
from tests.harness.receiver import SECRET, Receiver
from tidescale.cli import main
from tidescale.notify.messages import TEST, about_problems
from tidescale.notify.news import Problem, Trouble
from tidescale.notify.receivers import Receivers
from tidescale.notify.settings import Settings, read_settings
from tidescale.watcher.announcer import announcing
from tidescale.watcher.log import log


def test_the_test_message_reaches_each_receiver_and_one_that_fails_is_named_without_its_url(monkeypatch, capfd):
    with Receiver() as first, Receiver(404) as second, Receiver() as gone:
        gone.__exit__()
        monkeypatch.setenv("TIDESCALE_NOTIFY", f"{first.url}, {second.url}\n{gone.url} nosuch://{SECRET}\n")
        assert main(["notify", "--test"]) == 1
        printed = capfd.readouterr()
        assert (first.titles, second.titles) == (["tidescale: a test"],) * 2
    assert printed.out == "Sent to 1 of 4 receivers.\n"
    for line, words in zip(printed.err.splitlines(), ("2 .* status 404", "3 .* out of reach", "4 .* URL"), strict=True):
        assert re.match(f"error: receiver {words}", line)
    assert SECRET not in printed.err
    assert "127.0.0.1" not in printed.err


def test_without_a_url_or_without_apprise_the_fix_is_named(monkeypatch, capsys, receiver, tmp_path):
    (tmp_path / "apprise.py").write_text("raise ImportError")
    monkeypatch.setenv("PYTHONPATH", os.fspath(tmp_path))
    assert main(["notify", "--test"]) == 1
    assert "tidescale[notify]" in capsys.readouterr().err
    monkeypatch.delenv("TIDESCALE_NOTIFY")
    assert main(["notify", "--test"]) == 1
    assert "TIDESCALE_NOTIFY is empty" in capsys.readouterr().err


def test_a_plain_web_address_is_told_how_to_become_a_webhook(monkeypatch, capsys, receiver):
    monkeypatch.setenv("TIDESCALE_NOTIFY", f"http://{receiver.address}/{SECRET}")
    assert main(["notify", "--test"]) == 1
    assert "json:// in place of http://" in capsys.readouterr().err


def test_a_watcher_finds_an_unusable_url_at_its_start_and_sends_nothing_to_do_so(monkeypatch, receiver):
    warnings = []
    monkeypatch.setattr(log, "warning", lambda text, event: warnings.append((event, text)))
    with announcing(Settings((receiver.url, f"nosuch://{SECRET}")), "a test"):
        eventually(lambda: warnings)
    [(event, text)] = warnings
    assert (event, receiver.messages) == ("not-notified", [])
    assert text.startswith("receiver 2 of TIDESCALE_NOTIFY will get no message: Apprise cannot use its URL")


def test_a_receiver_that_hangs_holds_up_no_other_and_one_that_was_down_is_tried_again():
    warnings = []
    with Receiver(hangs=True) as slow, Receiver(503) as flaky:
        receivers = Receivers([f"{slow.url}?rto=600", flaky.url], "a test", warnings.append, retries=[0.1] * 50)
        receivers.send([TEST])
        eventually(lambda: flaky.messages and slow.messages)
        flaky.status = 200
        eventually(lambda: flaky.messages[-1]["status"] == 200)
        assert warnings == []
        receivers.close(wait=1)
    assert "receiver 1 of TIDESCALE_NOTIFY has missed a message: it did not answer in time" in min(warnings)


def test_names_and_reasons_stay_text_and_mention_nobody():
    text = "denied: @here <!channel> <@U024BE7LH> <at>Ops</at> [a](b) \x1b[2J\nhttps://me:hunter2@proxy/"
    with Receiver() as webhook, Receiver() as chat:
        receivers = Receivers([webhook.url, f"mmost://{chat.address}/{SECRET}"], "a test", pytest.fail)
        receivers.send(about_problems([Problem(Trouble.FAILED, "@everyone", "shop/deployment/web", text)]))
        assert receivers.close(60) == 2
    for message in (*webhook.messages, *chat.messages):
        sent = json.dumps(message, ensure_ascii=False)
        assert re.search(r"[@<](?!\u200b)|\]\(|hunter2|\\u001b", sent) is None
        assert all(word in sent for word in ("everyone", "shop/deployment/web", "here", "channel"))


@pytest.mark.parametrize(
    ("text", "urls"),
    [
        (" a://x,b://y ;\r\n c://z, ", ("a://x", "b://y", "c://z")),
        ("mailto://u:p@host?to=a@x.org, b@x.org json://h", ("mailto://u:p@host?to=a@x.org, b@x.org", "json://h")),
        ("a://x a://x", ("a://x",)),
        (" \n", ()),
        ('"a://x b://y"', ("a://x", "b://y")),
        ("'a://x', 'b://y'", ("a://x", "b://y")),
        ("\ufeff# chat\na://x\r\n  #b://old\nc://z/#ops, #dev # pager\n", ("a://x", "c://z/#ops, #dev")),
        ("a://x b:/secret c//secret", ("a://x", "b:/secret", "c//secret")),
    ],
)
def test_urls_are_read_however_they_are_separated(text, urls):
    settings = read_settings({"TIDESCALE_NOTIFY": text})
    assert (settings.urls, settings.mistakes) == (urls, ())
    assert "://" not in repr(settings)


def test_a_mistake_in_an_option_is_told_and_failures_still_are():
    given = {"TIDESCALE_NOTIFY": "a://x", "TIDESCALE_NOTIFY_CHANGES": " Yes", "TIDESCALE_NOTIFY_BEFORE_SLEEP": "15m"}
    assert (read_settings(given).changes, read_settings(given).before_sleep) == (True, timedelta(minutes=15))
    wrong = read_settings(given | {"TIDESCALE_NOTIFY_CHANGES": "all", "TIDESCALE_NOTIFY_BEFORE_SLEEP": "soon"})
    assert (wrong.urls, wrong.changes, wrong.before_sleep, len(wrong.mistakes)) == (("a://x",), False, None, 2)
    assert "nobody is told" in read_settings(given | {"TIDESCALE_NOTIFY": ""}).mistakes[0]
    assert len(read_settings({"TIDESCALE_NOTIFY": " ".join(f"a://{n}" for n in range(50))}).urls) == 10
