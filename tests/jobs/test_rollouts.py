import random
import time

import pytest

from sproxy import Client, UsageError


def fleet(count, **grains):
    return {
        f"d{n}": {"proxytype": "dummy", "grains": {key: of(n) for key, of in grains.items()}}
        for n in range(count)
    }


def roll(devices, failing=(), **settings):
    """The statuses' initials, and the order in which devices began and ended."""
    log = []

    def work(ctx):
        log.append(("begin", ctx.name))
        time.sleep(0.01)
        log.append(("end", ctx.name))
        return {"result": ctx.name not in failing}

    job = Client(devices=devices).run("*", work, **settings)
    return "".join(result.status[0] for result in job.values()), log


def test_canaries_finish_before_the_rest_begin():
    statuses, log = roll(fleet(6), canary=2)
    assert statuses == "oooooo" and {name for _, name in log[:4]} == {"d0", "d1"}
    assert roll(fleet(6), {"d1"}, canary=2)[0] == "ofssss"


@pytest.mark.parametrize("limit", [2, "20%"])
def test_no_more_devices_fail_than_the_limit(limit):
    devices = fleet(10)
    assert roll(devices, devices, max_failures=limit)[0] == "ffssssssss"
    assert roll(devices, {"d3"}, max_failures=limit)[0] == "ooofoooooo"


def test_a_batch_size_sets_the_window_of_a_failure_limit():
    devices = fleet(10)
    assert roll(devices, devices, max_failures=1, batch_size=4)[0] == "ffffssssss"


def test_members_of_a_group_never_overlap():
    for seed in range(10):
        pick = random.Random(seed)
        groups = [pick.sample("abcde", pick.randint(1, 2)) for _ in range(12)]
        devices = fleet(12, pair=groups.__getitem__)
        statuses, log = roll(devices, one_at_a_time_by="pair", canary=pick.choice([None, 3]))
        held = []
        for event, name in log:
            for group in groups[int(name[1:])]:
                held.append(group) if event == "begin" else held.remove(group)
            assert len(held) == len(set(held)), seed
        assert statuses == "o" * 12


def test_the_partner_of_a_failed_device_is_left_alone():
    assert roll(fleet(4, pair=lambda n: n // 2), {"d0"}, one_at_a_time_by="pair")[0] == "fsoo"


def test_a_mistyped_grain_is_refused():
    with pytest.raises(UsageError, match="no targeted device has the grain 'piar'"):
        roll(fleet(2, pair=str), one_at_a_time_by="piar")
