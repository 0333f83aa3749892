"""The lines of a config that change by themselves, and that no diff or backup should show."""

from __future__ import annotations

import re

from sproxy.platforms.definition import UNDEFINED, Platform, compiled

#: These are dropped on every platform.
_VOLATILE = r"""
      Building\ configuration.* | Current\ [Cc]onfiguration\ ?(?::.*|\.\.\.)
    | Using\ \d+\ out\ of\ \d+\ bytes.* | Uncompressed\ configuration\ from.*
    | Load\ for\ five\ secs.* | Time\ source\ is\ .* | No\ time\ source.* | ntp\ clock-period\ \d+
    | (?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)\ \w{3}\ +\d+\ \d\d:\d\d:[\d.]+\ \S+
    | (?:!+|\#+)\ ?(?:Last\ (?:configuration|commit|changed|modified|saved)|NVRAM\ config\ last
                   |No\ configuration\ change|Running\ configuration\ last|Command:|Time:
                   |Startup.config\ (?:last|saved)|Generated\ |Finished\ |Commit\ ID\ ).*
    | !\ *Startup\ config\ saved\ at.* | :\ (?:Saved|Written\ by\ .*) | Cryptochecksum:.*
    | \#conf_file_ver=\d+ | \#\ \S+\ \d\d:\d\d:\d\d\ by\ RouterOS.*
"""
ENCRYPTED = "<encrypted>"
#: The mark that ends a banner, which is EOF where there is none; and the text after it.
_BANNER = re.compile(r"banner [\w-]+(?: (\^C|[^\w\s])(.*))?")


def volatile_lines(platform: Platform) -> re.Pattern[str]:
    """A pattern that matches the whole of each such line."""
    own = platform.config.volatile
    return compiled(f"(?x:{_VOLATILE})|{own}" if own else f"(?x:{_VOLATILE})")


def without_ciphers(config: str, platform: Platform) -> str:
    """Mask the values that differ at every showing. The result is only good for comparing."""
    pattern = platform.config.reencrypted
    return compiled(pattern).sub(ENCRYPTED, config) if pattern else config


def steady(config: str, platform: Platform = UNDEFINED) -> str:
    """Drop the lines that change by themselves, and what they leave behind at the top."""
    kept, closing, volatile = [], "", volatile_lines(platform)
    for line in config.replace("\r\n", "\n").split("\n"):
        if closing:  # a banner's text is the user's, whatever it looks like
            closing = "" if closing in line else closing
        elif volatile.fullmatch(line.rstrip()):
            continue
        elif (banner := _BANNER.fullmatch(line)) and (banner[1] or "EOF") not in (banner[2] or ""):
            closing = banner[1] or "EOF"
        kept.append(line)
    # IOS has more `!` and blank lines up there after a change than after a restart.
    start = next((at for at, line in enumerate(kept) if line.strip() not in ("", "!")), len(kept))
    return "\n".join(kept[start:]).rstrip() + "\n"
