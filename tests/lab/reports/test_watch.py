import threading
from http.client import HTTPConnection
from pathlib import Path

import numpy as np
import pytest

from db import Database, Event
from lab.reports import following
from lab.reports.following import Follower, Tail
from lab.reports.server import LivePage, WatchServer


@pytest.fixture
def server(vlplab):
    page = LivePage(Follower(Path("lab.db").resolve()), rest_per_work=0)
    with WatchServer(page, "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def _ask(server, path="/", method="GET", **headers):
    connection = HTTPConnection(*server.server_address)
    connection.request(method, path, headers=headers)
    response = connection.getresponse()
    response.text = response.read().decode()
    connection.close()
    return response


def _line(count):
    return np.linspace([0, 0, 0], [1, 1, 0], count)


def test_the_page_follows_a_campaign_from_before_it_starts(server, store, tab):
    tab.goto(server.url)
    assert tab.inner_text("h1") == "Waiting"
    store("<b>night</b>", _line(3), status="running", is_simulated=True, settings={"points": 9})
    tab.wait_for_selector("dd:text-is('3 of 9')")
    store("<b>night</b>", _line(2))
    with Database.open("lab.db") as database:
        database.writer("<b>night</b>").log(Event(0.0, "fault", "<i>timed out</i>"))
    tab.wait_for_selector("dd:text-is('5 of 9')")
    tab.wait_for_selector("td:text-is('<i>timed out</i>')")
    assert tab.inner_text("h1") == "<b>night</b>" and "simulated" in tab.title()
    assert tab.evaluate("document.images[0].naturalWidth") > 100 and not tab.problems
    assert all(url.startswith((server.url, "data:")) for url in tab.requested)
    tab.route("**/*", lambda route: route.abort())
    tab.wait_for_selector("#status.lost")


def test_the_page_turns_to_live_tracking(collected, server, tab):
    collected("train", "train", "--method", "w3nn")
    tab.goto(server.url)
    assert tab.inner_text("h1") == "overlap"
    collected("locate", "train/w3nn", "--replay", "test", "--count", 12)
    tab.wait_for_selector("#tracking img")
    assert tab.inner_text("h1") == "train/w3nn" and tab.locator("dd:text-is('12')").count() == 1
    assert Follower(Path("lab.db"), "test").look()[1].title == "test"


def test_it_only_reads_and_only_for_this_machine(server, store):
    store("secret", [], status="running")
    before = Path("lab.db").read_bytes()
    first = _ask(server, Host="localhost:9000")
    assert first.status == 200 and "secret" in first.text
    assert _ask(server, **{"If-None-Match": first.getheader("ETag")}).status == 304
    for host in ("example.invalid", "localhost.example.invalid", "", "["):
        assert _ask(server, Host=host).status == 403
    assert _ask(server, method="POST").status == 501 and _ask(server, "/lab.db").status == 404
    assert Path("lab.db").read_bytes() == before


def test_a_long_campaign_is_thinned_and_late_exclusions_show(store, monkeypatch):
    monkeypatch.setattr(following, "MOST_KEPT_ROWS", 50)
    tail = Tail()
    for _ in range(3):
        ids = store("long", _line(101))
        with Database.open("lab.db") as database:
            rows = tail.read(database, "long").rows
        assert 25 <= len(rows) <= 51 and rows.ids[-1] == ids[-1]
    with Database.open("lab.db") as database:
        database.writer("long").exclude(range(1, 102), "a jump")
        rows = tail.read(database, "long").rows
    assert (rows.is_excluded == (rows.ids < 102)).all()


def test_a_campaign_that_went_quiet_is_pointed_out(store):
    store("killed", [], status="running", created_at_s=0.0)
    assert "Nothing has been stored for" in Follower(Path("lab.db")).look()[1].notices[0]


def test_a_bad_name_or_a_busy_port_is_refused(vlplab, store, server):
    store("night", [])
    assert "stored: night" in vlplab.fails("watch", "nihgt")
    assert "cannot listen" in vlplab.fails("watch", "--port", server.server_address[1])


def test_the_time_left_carries_the_pace_forward(store):
    fields = {"status": "running", "created_at_s": 0.0, "settings": {"points": 9}}
    store("night", _line(3), arrays={"time_s": np.array([600.0, 660, 720])}, **fields)
    assert Follower(Path("lab.db")).look()[1].headlines["Left, about"] == "6 min 00 s"
