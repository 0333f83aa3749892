"""Judges by what a lab device holds, with none of sproxy's own code for configs."""

import collections
import os
import re
import signal
from dataclasses import dataclass

from sproxy.lab.eos.eapi import _Http
from sproxy.lab.ios.system import Interrupted
from sproxy.lab.junos.netconf import NetconfSession
from sproxy.lab.terminal import Terminal

_ORDERED_SECTION = re.compile(r"ip access-list |policy-statement ")
_ORDERED_LINE = re.compile(r"access-list \d+|(?:ip )?name-server")


@dataclass(frozen=True)
class Held:
    """A config's lines, each under its sections, and the order of its lists."""

    lines: frozenset
    lists: dict

    @classmethod
    def of(cls, config):
        lines, lists, above = set(), collections.defaultdict(list), []
        for row in config.splitlines():
            if not row.strip(" !}"):
                continue
            indent = len(row) - len(row.lstrip())
            above = [(depth, text) for depth, text in above if depth < indent]
            path, text = tuple(text for _, text in above), _bare(row)
            above.append((indent, text))
            for each in _members(text):
                lines.add((*path, each))
                if path and _ORDERED_SECTION.match(path[-1]):
                    lists[path].append((*path, each))
                elif found := _ORDERED_LINE.match(each):
                    lists[found[0]].append((*path, each))
        return cls(frozenset(lines), dict(lists))

    def reordered(self, other):
        """The members of each list whose common members stand in another order in `other`."""
        found = set()
        for name, members in self.lists.items():
            others = other.lists.get(name, [])
            common = set(members) & set(others)
            if [x for x in members if x in common] != [x for x in others if x in common]:
                found.update(members)
        return found

    def without(self, lines):
        lists = {name: [x for x in each if x not in lines] for name, each in self.lists.items()}
        return Held(self.lines - lines, lists)

    def touched(self, other):
        return (self.lines ^ other.lines) | self.reordered(other)


def _bare(row):
    """A line without its punctuation, or an ACL entry's sequence number."""
    return re.sub(r"^\d+ (?=permit|deny|remark)", "", row.strip(" ;{"))


def _members(text):
    """IOS shows all its name servers on one line."""
    if text.startswith("ip name-server "):
        return [f"ip name-server {address}" for address in text.split()[2:]]
    return [text]


def _counted(config):
    rows = (_bare(row) for row in config.splitlines() if row.strip(" !}"))
    return collections.Counter(each for row in rows for each in _members(row))


def moved(old, new):
    """The lines gained and lost, wherever they stand."""
    old, new = _counted(old), _counted(new)
    return new - old, old - new


def told(diff):
    """What a diff says is gained and lost."""
    rows = diff.splitlines()
    return moved(*("\n".join(r[1:] for r in rows if r.startswith(sign)) for sign in "-+"))


class Tap:
    """Sits in a device's exchanges, over any protocol. It watches each, and can spoil one.

    `drop` and `hang` lose a request. With `after`, the device acts on it and the reply is lost.
    A signal's name sends that to the process group `self.group`.
    """

    def __init__(self, patch):
        self.arm()
        for protocol in (Terminal, NetconfSession, _Http):
            patch.setattr(protocol, "_answer", self._tapped(protocol._answer))

    def arm(self, protected=frozenset(), fault="none", at=0):
        self._protected, self._fault, self._at = protected, fault, at
        self.count, self.group, self._spoilt = 0, None, None
        #: The protected lines that were missing after some exchange.
        self.lost = set()

    def _tapped(self, answer):
        def tapped(session, *args, **kwargs):
            self.count += 1
            try:
                return self._spoil(session, lambda: answer(session, *args, **kwargs))
            finally:
                if self._protected:
                    now = Held.of(session._device.system.running_config())
                    self.lost |= self._protected - now.lines

        return tapped

    def _spoil(self, session, answer):
        fault, device = self._fault if self.count == self._at else "", session._device
        if fault:
            self._spoilt = session
        elif self._spoilt not in (None, session):  # the next login finds the device well again
            device._set_faults(device.faults.changed(slow=0))
        if fault.startswith("SIG"):
            os.killpg(self.group, signal.Signals[fault.split()[0]])
        if fault in ("SIGINT", "SIGTERM", "SIGHUP", "slow"):
            device._set_faults(device.faults.changed(slow=0.4 if fault == "slow" else 0.01))
        if not fault.startswith(("drop", "hang", "SIGKILL")):
            return answer()
        if fault.endswith("after"):
            sender = getattr(session, "_wire", session)
            sender.send = sender._send = lambda *_, **__: None
            answer()
        hangs = fault.startswith("hang")
        if not isinstance(session, Terminal):
            raise Interrupted(not hangs)
        return session._wire.stop() if hangs else session._wire.drop()
