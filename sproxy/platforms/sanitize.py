"""Remove passwords, keys and communities from config text, by the keywords before them."""

from __future__ import annotations

import re

REMOVED = "<removed>"
#: A lone brace or semicolon is Junos's punctuation. Within a word, it is part of the secret.
_WORD = r"(?![{;](?!\S))(?=\S)"
_VALUE = rf'(?P<value>"(?:[^"\\]|\\.)*"(?![^\s;])|{_WORD}\S*[^\s;])'
#: What may stand between a keyword and its value: a type, a level or an algorithm.
_HOW = (
    r"(?: +(?:\d{1,3}|level|ascii(?:-text)?|hex(?:adecimal)?|ENC|encrypted|clear|text|simple"
    r"|(?:irreversible-)?cipher|(?:plain|cipher)text|(?:hmac-)?(?:md5|sha[\w-]*)|3?des\d*"
    r"|(?:cmac-)?aes[\w-]*|local|remote|key|key-string|password|value|type|read|write)"
    rf"(?= +{_WORD})){{0,6}}"
)
_RULES = tuple(
    re.compile(rule)
    for rule in (
        # These come first, as later rules would take the wrong word, or only one of several.
        rf"^ *snmp-server community +{_VALUE}(?= +(?i:ro|rw|view|group)(?!\S))",
        rf"^ +key [0-9a-fA-F]+ (?:0|7|8a) +{_VALUE}",
        rf"(?:^ *(?:key-string|(?:tacacs|radius)-server key){_HOW}| (?:password|key) 0)"
        rf" +{_WORD}(?P<value>.+)",
        r"(?<![^\s])(?:[\w-]{0,30}(?:password|passwd|passphrase|secret|psk|-key|key-string)|phash"
        r"|key-octet-string|pmk|community-map|trap-group|securityname"
        rf"|key(?! +(?:chain|generate|config-key)\b)|md5){_HOW}[ =]+{_VALUE}",
        r"^ *(?:(?:set|deactivate) (?:groups \S+ )?)?snmp(?:-server|-agent)? (?:inactive: )?"
        rf"community{_HOW} +{_VALUE}",
        rf"^ +(?:inactive: )?community +{_VALUE}(?= *[{{;])",
        r"^ *snmp-server host \S+(?: +(?:traps|informs|(?:use-|filter-)?vrf \S+|version \S+"
        rf"|auth|noauth|priv|clear|encrypted|[\d.]+ (?:trap |poll )?community))* +{_VALUE}",
        rf"^ *rmon event \d+ (?:log )?trap +{_VALUE}",
        rf" spi \d+ .*?sha1{_HOW} +{_VALUE}",
        rf" spi \d+ esp (?!null){_WORD}\S+{_HOW} +{_VALUE}",
        rf"^ *snmp-server user .*? auth{_HOW} +{_VALUE}",
        rf"^ *snmp-server user .* priv{_HOW} +{_VALUE}",
        rf"^ *(?:standby|vrrp|glbp|ip nhrp)(?: \d+)? authentication{_HOW} +{_VALUE}",
        rf"(?: authentication text +|-ingestauth=key,){_VALUE}",
        r"(?P<value>\$\d\w?\$[^\s;\"]+)",
        r"://[^\s:/@]+:(?P<value>[^\s@]+)@",
    )
)
_FREE_TEXT = re.compile(r" *(?:description|remark|no) ")
_PRIVATE_KEY = re.compile(r"(-----BEGIN [A-Z ]*PRIVATE KEY-----)[^\0]*?(-----END |\Z)")
#: A short number after one of these picks a key, and is not the key.
_KEY_ID = re.compile(r"(?:^ *| )(?:key|trusted-key) \d{1,5}$")
_AAA = re.compile("tacacs|radius|server-private")


def sanitized(config: str) -> str:
    config = _PRIVATE_KEY.sub(rf"\1\n{REMOVED}\n\2", config)
    return "\n".join(map(_line, config.split("\n")))


def _line(line: str) -> str:
    if not _FREE_TEXT.match(line):
        for rule in _RULES:
            line = rule.sub(_removed, line)
    return line


def _removed(found: re.Match[str]) -> str:
    start, end = (at - found.start() for at in found.span("value"))
    names_a_key = _KEY_ID.fullmatch(found[0]) and not _AAA.search(found.string)
    return found[0] if names_a_key else found[0][:start] + REMOVED + found[0][end:]
