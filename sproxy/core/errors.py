"""Every error that sproxy raises on purpose. Each message says where, why and what to try."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence

from sproxy.core.effect import Effect

_PACKAGES = {"jnpr": "junos-eznc", "yaml": "pyyaml", "pyIOSXR": "napalm", "serial": "pyserial"}
_NAMESAKES = (
    *("asyncssh", "cryptography", "lxml", "napalm", "ncclient", "netaddr", "netmiko", "netutils"),
    *("ntc_templates", "paramiko", "pyeapi", "requests", "scp", "textfsm"),
)


class SproxyError(Exception):
    """The base of all of sproxy's errors."""


class ConfigError(SproxyError):
    """A config, roster, pillar, template or extension file cannot be used."""


class UsageError(SproxyError):
    """A target, function, argument or option is wrong, or no device matched."""


class NoFunction(UsageError):
    """The function is missing from a command, or there is none of that name."""


class NoMatch(UsageError):
    """The target selects no device."""


class DeviceError(SproxyError):
    """One device failed. Raise it in a function to fail that device with just this message."""

    status = "failed"
    #: What to print for the device, where there is more to show than the message.
    value: object = None
    #: What the work that failed did to the device.
    effect = Effect.UNCHANGED


class Unreachable(DeviceError):
    """No session could be opened."""

    status = "unreachable"


class AuthFailed(DeviceError):
    """The device refused the credentials."""

    status = "auth_failed"


class LoginRefused(AuthFailed):
    """The device itself said no to a login, so another login may be tried."""


class TimedOut(DeviceError):
    """The device's deadline passed."""

    status = "timeout"


class Skipped(DeviceError):
    """The device was deliberately left alone."""

    status = "skipped"


class LoginWithheld(Skipped):
    """A password was not sent, as other devices have refused it too often."""


class Rejected(DeviceError):
    """The device answered a command with an error."""

    def __init__(self, command: str, reply: str) -> None:
        super().__init__(command, reply)
        self.command, self.reply = command, reply

    def __str__(self) -> str:
        return f"the device rejected the command {self.command!r}: {self.reply}"


class Refused(DeviceError):
    """A definite no to a change, from sproxy or the device. The session still works."""


class DryRun(DeviceError):
    """Something that might change a device was stopped, because this is a dry run."""


def suggest(word: str, known: Iterable[str]) -> str:
    """Return "; did you mean 'x'?" for the closest known word, or "" if none is close."""
    import difflib

    close = difflib.get_close_matches(word, list(known), n=1)
    return f"; did you mean {close[0]!r}?" if close else ""


def suggest_or_list(word: str, known: Collection[str]) -> str:
    """Like `suggest`, but list the known words if none is close."""
    return suggest(word, known) or f"; choose from {', '.join(known)}"


def cannot_import(what: str, error: ImportError) -> str:
    """It names only known packages: on PyPI, a module's name may be a stranger's."""
    missing = (error.name or what).partition(".")[0]
    package = _PACKAGES.get(missing, missing if missing in _NAMESAKES else None)
    advice = (
        f"`pip install --upgrade {package}`" if package else f"reinstalling what gives {missing}"
    )
    return f"{what} cannot be imported: {error}; try {advice}"


def first_few(names: Sequence[str], most: int = 5) -> str:
    """Shorten a list for a message: "a, b and 3 more"."""
    rest = len(names) - most
    return ", ".join(names[:most]) + (f" and {rest} more" if rest > 0 else "")
