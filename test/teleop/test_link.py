"""The link delivers what it is told to, in order, as late as the manual says."""

import numpy as np
import pytest
from pytest import approx
from scipy.stats import uniform, wasserstein_distance

from sim_nodes import InputError
from sim_nodes.teleop.link import DelayedLink, DelayLine, LinkConfig


def carried(config, count, period=1e-3, back=False):
    """Return the times at which messages were sent and heard, and the link's own figures."""
    link, heard = DelayedLink(LinkConfig.parse(config)), []
    line = link.back if back else link.outward
    tick = 0
    while tick < count or line.busy:
        if tick < count:
            line.send(tick * period, tick * period)
        heard += [(sent, tick * period) for sent in line.receive(tick * period)]
        tick += 1
    return *np.transpose(heard), link.figures()


@pytest.mark.parametrize(("jitter", "period"), [(0.02, 1e-3), (0.3, 0.01), (4, 0.1)])
def test_with_any_jitter_all_arrive_in_order_and_the_delay_is_even(jitter, period):
    sent, heard, figures = carried({"delay": 1, "jitter": jitter}, 60_000, period)
    assert len(sent) == 60_000 and (np.diff(sent) > 0).all() and figures["delivered"] == 1
    extra = (heard - sent - 1 - period / 2) / jitter
    assert wasserstein_distance(extra, uniform.ppf(np.linspace(0, 1, 999))) < 0.03
    assert figures["mean_delay"] == approx((heard - sent).mean())


def test_loss_is_seeded():
    first, again, other = (carried({"loss": 0.25, "seed": seed}, 4000) for seed in (1, 1, 2))
    assert np.array_equal(first[0], again[0]) and not np.array_equal(first[0], other[0])
    assert first[2]["delivered"] == len(first[0]) / 4000 == approx(0.75, abs=0.02)


def test_an_outage_loses_what_is_sent_in_it_and_the_way_back_has_its_own_delay():
    config = {"delay": 1, "return_delay": 0.25, "outages": [[0.1, 0.3], [0.5, 0.6]]}
    sent, heard, figures = carried(config, 1000, back=True)
    assert heard - sent == approx(0.25) and figures["return_delivered"] == approx(0.7, abs=2e-3)
    assert not ((sent > 0.1001) & (sent < 0.2999)).any()
    with pytest.raises(InputError, match="start first"):
        LinkConfig.parse({"outages": [[3, 2]]})


def test_above_the_bandwidth_messages_queue():
    _, heard, figures = carried({"bandwidth": 64 * 8 * 500}, 1000)
    assert heard[-1] == approx(2) and figures["delivered"] == 1


def test_what_is_stuck_in_the_queue_or_still_on_its_way_is_not_called_delivered():
    slow, far = (
        DelayLine(LinkConfig.parse(keys), False, 0.0)
        for keys in ({"bandwidth": 64 * 8 * 100}, {"delay": 60})
    )
    for tick in range(20_000):
        for line in (slow, far):
            line.send(tick / 1000, tick)
            line.receive(tick / 1000)
    assert slow.figures()["delivered"] == approx(0.1, abs=0.01)
    assert far.figures()["delivered"] is None
