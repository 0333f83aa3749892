"""JUnit XML: a test case for each device, or for each of its states or checks."""

from __future__ import annotations

import math
from collections import Counter
from html import escape
from typing import Any

from sproxy.output import Style
from sproxy.output.findings import Finding, Reporter, as_text
from sproxy.output.text import clean_line

_MAX_MESSAGE = 500
#: A device that could not be asked is an error of the test, and not a failure of the network.
_TAGS = {"failed": "failure", "changed": "failure", "skipped": "skipped", "ok": ""}


class Junit(Reporter):
    takes_rows = False

    def __init__(self, style: Style) -> None:
        super().__init__(style)
        self._cases: list[str] = []
        self._tags: Counter[str] = Counter()
        self._names: Counter[tuple[str, str]] = Counter()

    def document(self, data: Any) -> str:
        self._case(self.title, "output", "ok", "", as_text(data), 0.0)
        return self.end()

    def end(self) -> str:
        for found in self.findings:
            self._device(found)
        tags = self._tags
        seconds = sum(found.seconds for found in self.findings)
        totals = (
            f'name="{_xml(self.title)}" tests="{tags.total()}" failures="{tags["failure"]}"'
            f' errors="{tags["error"]}" time="{seconds:.3f}"'
        )
        facts = {"jid": self.style.jid, "test": str(self.style.test).lower()}
        lines = [
            '<?xml version="1.0" encoding="UTF-8"?>',
            f"<testsuites {totals}>",
            # The schema of Jenkins's xUnit allows `skipped` only here.
            f'  <testsuite {totals} skipped="{tags["skipped"]}">',
            "    <properties>",
            *(f'      <property name="{key}" value="{_xml(v)}"/>' for key, v in facts.items()),
            "    </properties>",
            *self._cases,
            "  </testsuite>",
            "</testsuites>\n",
        ]
        text = "\n".join(lines)
        return text.encode("ascii", "xmlcharrefreplace").decode() if self.style.ascii_only else text

    def _device(self, found: Finding) -> None:
        for case in found.cases:
            text = _join(case.text, case.diff)
            self._case(found.device, case.name, case.verdict, case.text, text, case.seconds)
        explained = found.verdict == "failed" and any(c.verdict == "failed" for c in found.cases)
        if not found.cases or (found.error and not explained):
            verdict = "ok" if found.verdict == "changed" and not found.drifted else found.verdict
            text = _join(found.error, found.diff, found.value)
            self._case(self.title, found.device, verdict, found.error, text, found.seconds)

    def _case(
        self, group: str, name: str, verdict: str, message: str, text: str, seconds: float
    ) -> None:
        if verdict == "changed":
            message = "a change is pending" if self.style.test else "a change was made"
            verdict = verdict if self.style.fail_on_change else "ok"
        tag = _TAGS.get(verdict, "error")
        self._tags[tag] += 1
        # Readers keep only one of the cases that share a name, which may be the one that passed.
        self._names[group, name] += 1
        while (count := self._names[group, name]) > 1:
            name = f"{name} ({count})"
            self._names[group, name] += 1
        seconds = seconds if 0 <= seconds < math.inf else 0.0
        line = f'    <testcase classname="{_xml(group)}" name="{_xml(name)}" time="{seconds:.3f}"'
        if tag:
            brief = _xml(clean_line(" ".join(message.split()))[:_MAX_MESSAGE] or verdict)
            kind = "" if tag == "skipped" else f' type="{verdict}"'
            inner = f'<{tag}{kind} message="{brief}">{_xml(text)}</{tag}>'
        else:
            inner = f"<system-out>{_xml(text)}</system-out>" if text else ""
        self._cases.append(f"{line}>\n      {inner}\n    </testcase>" if inner else f"{line}/>")


def _join(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))


def _xml(text: str) -> str:
    """For text without control characters. Jenkins and GitLab would obey the attachment mark."""
    text = text.replace("[[ATTACHMENT|", "[[ATTACHMENT |")
    return escape(text).replace("\ufffe", "?").replace("\uffff", "?")
