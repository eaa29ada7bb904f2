"""What every digitizer driver does, whatever is on its input."""

from contextlib import closing
from itertools import islice, pairwise

import numpy as np
import pytest

from drivers.daqs import DAQS


@pytest.fixture(params=[*DAQS.built_in, pytest.param(None, marks=pytest.mark.hardware)])
def daq(request, make_desk):
    if request.param:
        daq, _ = make_desk(daq={"driver": request.param, "sync_channel": 2}).daq()
    else:
        rig, build = map(request.getfixturevalue, ("hardware_rig", "on_hardware"))
        daq = build(DAQS, "daq", rig.daq)
    assert daq.connect().is_simulated or not request.param
    return daq


def test_a_capture_is_fresh_and_has_the_timing_announced(daq):
    timing = daq.configure()
    assert 0.4 < timing.samples / timing.rate_hz / daq.settings.capture_s < 2.5
    before_s = daq.clock.now()
    capture = daq.capture()
    assert (capture.rate_hz, capture.volts.shape) == (timing.rate_hz, (timing.samples,))
    assert capture.volts.dtype == float and np.isfinite(capture.volts).all()
    assert before_s <= capture.started_at_s <= daq.clock.now()
    if daq.settings.sync_channel is not None:
        assert capture.sync_volts.shape == capture.volts.shape


def test_it_starts_on_its_widest_range(daq):
    daq.configure()
    assert daq.capture().span == daq.set_span(-1e6, 1e6)


@pytest.mark.parametrize(("low_v", "high_v"), [(-0.01, 0.01), (0.1, 0.7), (2.5, 2.52), (-4, 1)])
def test_a_range_holds_what_was_asked_for_or_is_the_widest(daq, low_v, high_v):
    daq.configure()
    widest = daq.set_span(-1e6, 1e6)
    span = daq.set_span(low_v, high_v)
    assert (span.low_v <= low_v and high_v <= span.high_v) or span.step_v == widest.step_v
    capture = daq.capture()
    assert capture.span == span
    slack_v = 2 * span.step_v
    is_within = (
        span.low_v - slack_v <= capture.volts.min() <= capture.volts.max() <= span.high_v + slack_v
    )
    assert is_within or capture.is_clipped


def test_a_stream_runs_forward_and_frees_the_device(daq):
    timing = daq.configure()
    with closing(daq.stream()) as stream:
        starts_s = [capture.started_at_s for capture in islice(stream, 3)]
    assert all(b - a > 0.99 * timing.samples / timing.rate_hz for a, b in pairwise(starts_s))
    assert daq.capture().started_at_s > starts_s[-1]


def test_it_captures_as_before_after_a_reconnect(daq):
    identity, timing = daq.connect(), daq.configure()
    for step in (daq.make_safe, daq.close, daq.close):
        step()
    assert daq.connect() == identity
    assert len(daq.capture().volts) == timing.samples
