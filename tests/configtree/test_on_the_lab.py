"""Planned commands and their inverses, typed into the lab's devices one line at a time."""

import random

import pytest

from sproxy.configtree import tree
from sproxy.configtree.diff import between
from sproxy.configtree.forecast import forecast
from sproxy.configtree.inverse import inverse
from sproxy.configtree.text import checked
from sproxy.platforms.arista_eos import PLATFORM as EOS
from sproxy.platforms.cisco_ios import PLATFORM as IOS
from tests.configtree.test_computing import PIECES


def send(r, lines):
    rows = [
        " " * line.indent + (f"{line.text} ^{line.body}^" if line.is_banner else line.text)
        for line in lines
    ]
    r.device.configure("\n".join(rows))


def held(r, dialect):
    return tree.parse(r.config, dialect)


def entries(config, key):
    return [line.lstrip("0123456789 ") for line in tree.render(config[key])]


def undo(r, before, dialect):
    """Take a change back, and check after each line that nothing else has gone."""
    after = held(r, dialect)
    back = inverse(before, after, dialect)
    touched = {op.line for op in between(before, after, dialect).operations if op.added}
    opened = []
    for line in back.commands:
        opened[line.indent :] = [line]
        send(r, opened)
        now = between(after, held(r, dialect), dialect).operations
        assert {op.line for op in now if not op.added} - {
            op.line for op in now if op.added
        } <= touched
    assert between(before, held(r, dialect), dialect) == back.unproven
    return back


@pytest.mark.parametrize("seed", range(3))
def test_the_fewest_commands_do_what_the_text_does_and_go_back(router, seed):
    rng, r, twin = random.Random(seed), router(), router()
    proven = 0
    for _ in range(40):
        pieces = rng.choices(PIECES, k=rng.randint(1, 6))
        text = "\n".join(p.format(n=rng.randint(2, 3), m=rng.randint(1, 2)) for p in pieces)
        before = held(r, IOS)
        [commands] = forecast(before, [checked(text, IOS)], IOS).commands
        send(r, commands)
        proven += not undo(r, before, IOS).unproven
        send(r, forecast(held(r, IOS), [checked(text, IOS)], IOS).commands[0])
        twin.device.configure(text)
        assert not between(held(twin, IOS), held(r, IOS), IOS), text
    assert proven > 34


@pytest.mark.parametrize(
    ("driver", "dialect", "name", "start"),
    [
        ("ios", IOS, "ip access-list extended EDGE", " "),
        ("ios", IOS, "access-list 101", "access-list 101 "),
        ("eos", EOS, "ip access-list EDGE", " "),
    ],
)
def test_a_retyped_list_is_edited_in_place(router, driver, dialect, name, start):
    rng, r = random.Random(name), router(driver)
    key = name if start == " " else tree.GROUP + name

    def text(hosts):
        rows = [f"{start}permit ip host 192.0.2.{host} any" for host in hosts]
        return "\n".join([name, *rows] if start == " " else rows)

    hosts = list(range(1, 9))
    r.device.configure(text(hosts))
    for fresh in range(20, 240, 14):
        wanted = [host for host in hosts if rng.random() < 0.9]
        at = rng.randint(0, len(wanted))
        wanted[at:at] = range(fresh, fresh + rng.choice([0, 1, 1, 12]))
        wanted.insert(rng.randrange(len(wanted)), wanted.pop())
        before = held(r, dialect)
        change = checked(f"no {name}\n{text(wanted)}", dialect)
        plan = forecast(before, [change], dialect)
        assert len(plan.commands[0]) <= len(set(hosts) ^ set(wanted)) + 4
        assert f"no {name}" not in [line.text for line in plan.commands[0]]
        send(r, plan.commands[0])
        assert not between(plan.after, held(r, dialect), dialect)
        assert [int(row.split(".")[3].split()[0]) for row in held(r, dialect)[key]] == wanted
        assert forecast(held(r, dialect), [change], dialect).commands == ((),)
        back = inverse(before, held(r, dialect), dialect)
        assert len(back.commands) <= len(set(hosts) ^ set(wanted)) + 6
        send(r, back.commands)
        assert entries(held(r, dialect), key) == entries(before, key)
        assert between(before, held(r, dialect), dialect) == back.unproven
        send(r, forecast(held(r, dialect), [change], dialect).commands[0])
        hosts = wanted


@pytest.mark.parametrize(
    ("config", "change", "commands"),
    [
        (
            "ip name-server 192.0.2.1 192.0.2.2",
            "ip name-server 192.0.2.3",
            ["no ip name-server 192.0.2.3"],
        ),
        ("", "enable secret level 5 other", ["no enable secret level 5"]),
        (
            "route-map M permit 10\n match ip address prefix-list A",
            "route-map M permit 10\n match ip address prefix-list B",
            ["route-map M permit 10", "no match ip address prefix-list B"],
        ),
        (
            "ip access-list standard A\n permit 192.0.2.1\n remark two\n"
            " permit 192.0.2.2\n deny any",
            "ip access-list standard A\n no remark two\n no permit 192.0.2.2",
            [
                *("ip access-list resequence A 10 10", "ip access-list standard A"),
                *("remark two", "15 permit 192.0.2.2"),
            ],
        ),
        (
            "username u secret 5 $1$a$b",
            "username u privilege 15 secret 5 $1$a$c",
            ["username u privilege 1 secret 5 $1$a$b"],
        ),
        (
            "ip access-list standard OLD\n deny any\ninterface Gi0/4\n ip access-group OLD in",
            "ip access-list standard NEW\n permit any\ninterface Gi0/4\n ip access-group NEW in\n"
            "no ip access-list standard OLD",
            [
                *("ip access-list standard OLD", "deny any", "interface GigabitEthernet0/4"),
                *("ip access-group OLD in", "no ip access-list standard NEW"),
            ],
        ),
    ],
)
def test_an_undo_names_only_what_changed(router, config, change, commands):
    r = router()
    r.device.configure(config)
    before = held(r, IOS)
    r.device.configure(change)
    back = inverse(before, held(r, IOS), IOS)
    assert [line.text for line in back.commands] == commands and not back.unproven
    send(r, back.commands)
    assert not between(before, held(r, IOS), IOS)


@pytest.mark.parametrize("name", ["ip access-list standard A", "access-list 7"])
def test_remarks_land_where_the_text_has_them(router, name):
    rng, r = random.Random(name), router()
    start, key = (" ", name) if name.startswith("ip") else (f"{name} ", tree.GROUP + name)
    r.device.configure(f"{name}\n permit any" if start == " " else f"{start}permit any")
    for _ in range(60):
        rows = []
        for host in sorted(rng.sample(range(1, 8), 5)):
            rows += [f"{start}remark r{host}"] * (rng.random() < 0.4)
            rows.append(f"{start}permit 192.0.2.{host}")
        text = "\n".join([f"no {name}", *[name] * (start == " "), *rows])
        before = held(r, IOS)
        [commands] = forecast(before, [checked(text, IOS)], IOS).commands
        assert f"no {name}" not in [line.text for line in commands]
        send(r, commands)
        assert list(held(r, IOS)[key]) == [row.strip() for row in rows]
        back = inverse(before, held(r, IOS), IOS)
        send(r, back.commands)
        rules = [
            [row for row in each[key] if "remark" not in row] for each in (before, held(r, IOS))
        ]
        assert rules[0] == rules[1]
        assert between(before, held(r, IOS), IOS) == back.unproven
        r.device.configure(text)
