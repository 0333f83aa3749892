"""Finds the secrets in one config line, of any platform.

A keyword announces a secret. From there to the end of the line, a word is taken for a secret
unless it is known to be harmless in its place. So an unknown syntax loses too much, never too
little.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

Span = tuple[int, int]

#: A line that has none of these, in lower case, has no keyword.
HINTS = (
    "pass", "pwd", "secret", "key", "communit", "psk", "md5", "auth", "snmp", "trap", "token",
    "pmk", "pre-share", "phash", "ipsec", "mgmt-user", "pin verify", "pin=", "securityname",
    "-pw", "_pw", ".pw", "cak",
)  # fmt: skip

_KEYWORD = (
    r"(?!nopassword)[\w.-]{0,60}?(?:passwords?|passwd|passphrase|secret|pwd|psk)\d?"
    r"|(?:[\w.-]{0,60}?[_.-])?(?:key\d?|key-?string|(?:id)?token)|[\w.-]{1,60}?[_.-](?:pass|pw)"
    r"|cak|ah-md5|simple-text-auth"
    r"|(?:auth|priv|api|preshared|private)key|key-octet-string|authstring|ingestauth|pre-share|phash|pmk|md5"
    r"|(?:(?:snmp|trap|read|write|r[ow])[_.-]?)?community(?:[_-]?(?:name|string|map))?"
    r"|trap-group|securityname"
)
_IS_KEYWORD = re.compile(rf"(?:{_KEYWORD}):?", re.I).fullmatch
#: How each keyword ends, less any digit. Testing for these first is much quicker.
_ENDS = (
    "password", "passwords", "passwd", "passphrase", "secret", "pwd", "psk", "key", "string",
    "token", "pass", "auth", "pre-share", "phash", "pmk", "md", "community", "name", "map", "group",
    "pw", "cak",
)  # fmt: skip
#: What may stand before a command: a diff's sign, a prompt, indentation and a negation.
LINE_START = (
    r"^(?:[\w./:@()-]{1,80}[#>])?[-+!<>#\s]*(?![-+!<>#\s])(?:(?:no|undo|default|inactive:) +(?! ))?"
)
#: Commands whose secret has no keyword. Each pattern ends where the secret may start.
_BY_PLACE = re.compile(
    LINE_START + r"(?:"
    r"snmp-server host (?!.* community )\S+(?: +(?:traps?|informs?|(?:use-|filter-)?vrf \S+"
    r"|version \S+|auth|noauth|priv|udp-port \d+|[\d.]{7,15}))*"
    r"(?!\S| +(?:source-interface|(?:use-|filter-)vrf) )"
    r"|snmp\S* (?:\S+ ){0,3}?(?:usm-)?user .*? (?:auth|priv|sha|des|aes)[\w-]*"
    r"|rmon event \d+ (?:log )?trap"
    r"|(?:standby|vrrp|glbp|ip nhrp)(?: \d+)?(?: peer)? authentication"
    r"|authentication(?= +text | +(?!(?:open|periodic|pre-share|rsa-sig|md5|sha[\d-]*|null|none"
    r"|message-digest|enable|disable|chap|pap|eap|local|radius|psk);?\s*$)[^\s{]+\s*$)"
    r"|(?:peer-ip-address|(?:local|master|conductor)ip) \S+ ipsec"
    r"|mgmt-user \S+ \S+|pin verify"
    r"|.*? spi \d+ (?=\S)"
    r"|.*?authentication(?:-mode)?(?: \S+){0,3}? (?:text|simple|plain|cipher|string)"
    r")(?:(?<= )|(?= ))"
)
#: Phrases in which the keyword, which is the group, announces no secret.
_HARMLESS = re.compile(
    r"(?<![^\s!+-])(?:"
    r"(key) (?:chain|generate|zeroize|pubkey-chain|\d{1,3}(?= *[{;]?\s*$))"
    r"|(?:trusted|public|authorized|ssh|host)-(key) |(?:ssh|host|public) (key) "
    r"|ntp (?:server|peer) (?:\S+ ){1,6}?(key) \d+"
    r"|(md5) key-?chain |export-(password): default|--ask-(pass) |allow-(pass) vlan "
    r"|(passwords?) (?:encryption aes|strength-check|(?:minimum|min)[ -]length|secure-mode|policy )"
    r"|(?:match|set|from|then|if|policy-options|bgp) (community) "
    r"|delete (community) (?:in |not in |all\s*$)"
    r"|(community) (?:\S+ members|(?:add|set|delete) \S+;)|(community):? \(?\d+:\d+"
    r")",
    re.I,
)
_ASSIGNED = re.compile(
    r"""(?<![\w.-])([\w.-]+)(?:=(?:\\\r?\n[-+ ]*)?|": *)"""
    r"""("(?:[^"\\]|\\.)*"(?![^\s,}\]])|'[^']*'(?!\S)|<removed>|(?:\\\r?\n[-+ ]*|\S)+)"""
    r"""|<([\w.-]+)>([^<]+)</""",
    re.S,
)
#: A template's plain variable is one word.
_WORD = re.compile(
    r"\{\{ [A-Za-z_][\w.]*(?:\['[\w.:-]+'\])* \}\}(?![^\s;])|"
    r""""(?:[^"\\]|\\.)*"(?![^\s;])|'[^']*'(?![^\s;])|\S*[^\s;]"""
)
_DESCRIBES = frozenset({"description", "comment", "comments", "alias", "location", "contact"})
#: The word after one of these is a name of the user's choosing, such as BY-PASS or VPN-KEY.
_NAMES = frozenset(
    {"route-map", "prefix-list", "access-list", "access-group", "policy-statement", "route-policy",
     "class-map", "policy-map", "keyring", "rsakeypair", "wlan"}
)  # fmt: skip
_NO_KEYWORD_AFTER = _DESCRIBES | _NAMES
#: What may stand between a keyword and its secret: a type, a level, an algorithm or a peer.
_IS_QUALIFIER = re.compile(
    r"\d|1[0-5]|128|192|256|8a|[=:]|\d+(?:\.\d+){3}|level|ascii(?:-text)?|hex(?:adecimal)?|enc"
    r"|encrypted|clear|text|simple|plain|hash|(?:irreversible-)?cipher|(?:plain|cipher)text"
    r"|(?:hmac-)?(?:md5|sha[\d-]*)|3?des\d*|(?:cmac-)?aes(?:[\d-]|cbc|cmac)*|local|remote|value"
    r"|type|read|write|peer|address|esp|ah|(?:in|out)bound|key|set-key|key-string|password|secret",
    re.I,
).fullmatch
#: After a secret, these announce another.
_IS_SECOND_KEYWORD = re.compile(r"priv(?:acy)?(?:-mode|-prot)?|sha1|authenticator").fullmatch
#: After a secret these are harmless; the options and the modes also with the word after them.
_FLAGS = frozenset(
    {"0", "7", "encrypted", "pbkdf2", "nt-encrypted", "localizedkey", "localizedv2key", "no-xauth",
     "level-1", "level-2", "single-connection", "authentication", "accounting", "sdrowner",
     "systemowner"}
)  # fmt: skip
_OPTIONS = frozenset(
    {"address", "hostname", "role", "privilege", "view", "group", "access", "acl", "use-acl",
     "use-ipv4acl", "use-ipv6acl", "ipv4", "ipv6", "vrf", "udp-port", "port", "auth-port",
     "acct-port", "timeout", "retransmit", "version", "authorization", "clients", "client",
     "network", "owner", "engineid", "cryptographic-algorithm", "mode-list", "node", "targets",
     "categories", "mib-view"}
)  # fmt: skip
_MODES = frozenset({"ro", "rw"})
_AFTER_A_SECRET = _FLAGS | _OPTIONS | _MODES
_PUNCTUATION = frozenset({"{", "}", "{}", "[", "]", "\\", "##", "SECRET-DATA"})


def secrets_in(line: str) -> Iterator[Span]:
    """Where the line's secrets stand. The spans may overlap."""
    if "=" in line or '":' in line or "</" in line:
        yield from assigned_in(line)
    words = list(_WORD.finditer(line))
    start = _first_keyword(line, words)
    if (placed := _BY_PLACE.match(line)) and " key-chain " not in line:
        start = min(start, placed.end())
    if start < len(line):
        rest = [word for word in words if word.start() >= start and word[0] not in _PUNCTUATION]
        yield from _after_keyword(rest)
    elif len(words) > 3 and words[-1][0] == "SECRET-DATA":  # Junos marks its own
        yield words[-3].span()


def assigned_in(line: str) -> Iterator[Span]:
    """The secrets that are written as `name=value`, as JSON or as XML."""
    for found in _ASSIGNED.finditer(line):
        name = (found[1] or found[3]).lstrip("-")
        if name == "pin" or any(map(_IS_KEYWORD, name.split(".")[-2:])):
            yield found.span(2 if found[1] else 4)


def _first_keyword(line: str, words: list[re.Match[str]]) -> int:
    """Where the first keyword ends, or else the line does."""
    harmless: set[int] | None = None
    previous = ""
    for word in words:
        text = word[0].lower()
        ends_like_one = text.rstrip(":0123456789").endswith(_ENDS)
        may_be_keyword = ends_like_one and previous not in _NO_KEYWORD_AFTER
        previous = text.lstrip("+-")
        if may_be_keyword and _IS_KEYWORD(text.lstrip("+-!#").rpartition("#")[2]):
            if "tacacs" in line or "radius" in line or "snmp" in line:
                return word.end()
            if harmless is None:
                harmless = {found.end(found.lastindex or 0) for found in _HARMLESS.finditer(line)}
            if word.end() - text.endswith(":") not in harmless:
                return word.end()
    return len(line)


def _after_keyword(words: list[re.Match[str]]) -> Iterator[Span]:
    at = 0
    while at < len(words):
        first = at
        while at < len(words) and _IS_QUALIFIER(words[at][0]):
            at += 1
        following = words[at][0].lower() if at < len(words) else ""
        no_secret = not following or following in _AFTER_A_SECRET
        if at > first and no_secret:  # so the secret only looks like a qualifier
            yield words[first].start(), words[at - 1].end()
        else:
            yield words[at].span()
            at += 1
        while at < len(words):
            word, text = words[at], words[at][0].lower()
            at += 1
            is_last = at == len(words)
            if not is_last and (_IS_KEYWORD(text) or _IS_SECOND_KEYWORD(text)):
                break
            if text in _MODES or (text in _OPTIONS and not is_last):
                if not is_last and words[at][0].lower() not in _OPTIONS:
                    at += not _IS_KEYWORD(words[at][0])
            elif text not in _FLAGS:
                yield word.span()
