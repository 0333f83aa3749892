import random

from sproxy.connections.drivers.napalm_patches import driver_class


def test_the_quick_spelling_of_a_mac_address_is_napalms():
    driver_class("ios")
    from napalm.base.helpers import mac

    generator = random.Random(1)
    for _ in range(500):
        digits = "".join(generator.choices("0123456789abcdefABCDEF", k=12))
        for raw in (f"{digits[:4]}.{digits[4:8]}.{digits[8:]}", digits):
            assert mac(raw) == mac.__wrapped__(raw)
