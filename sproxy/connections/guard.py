"""The face of a library's object that modules see: it tells rejections, and keeps dry runs dry."""

from __future__ import annotations

import contextlib
import functools
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sproxy.connections import readonly
from sproxy.core.effect import Effect
from sproxy.core.errors import DeviceError, Refused
from sproxy.platforms.definition import UNDEFINED, Driver
from sproxy.platforms.verdict import judge

if TYPE_CHECKING:
    from sproxy.connections.link import Link

_GETTERS = re.compile(r"get_\w+|ping|traceroute|is_alive|compliance_report")
_HARMLESS = frozenset(("cli", "compare_config", "has_pending_commit", "open", "close"))
_CANDIDATE_METHODS = frozenset(("load_merge_candidate", "load_replace_candidate", "discard_config"))
#: Seconds to log in again and abort a config session.
_ABORTING = 10.0
_OPEN_SESSION = "an uncommitted config session may be left"
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f;|<>`$&?\"'\\]")
#: netmiko's methods that change a device whatever their arguments.
_CHANGERS = re.compile(r"send_config_\w+|send_multiline\w*|commit|save_config")
#: The parts of a session that are beneath the dry-run guard.
_BENEATH = frozenset(("channel", "remote_conn", "remote_conn_pre", "shell", "_stream", "trusted"))
#: The libraries' errors that mean no answer came.
_NO_ANSWER = re.compile(r"Time[dD]?[oO]ut|Connect|Socket|EOF|Transport|SessionClose|BrokenPipe")


@contextlib.contextmanager
def uncertain(link: Link, what: str) -> Iterator[None]:
    """Around something that may change the device: if it is cut short, say that nobody knows."""
    if link.keeps_to_plan and not link.in_change:  # a change compares itself with the plan
        raise Refused(f"{what} is refused, as it may change the device and is not in the plan")
    left = f"{what} may have taken effect, and was not sent again"
    link.memory.pop("configs", None)
    with link.change(left, cleans_up=False):
        try:
            yield
        except Exception as exc:
            error = link.error or exc
            lost = link.error is not None or _NO_ANSWER.search(type(exc).__name__)
            if not lost:
                raise
            link.note_effect(Effect.UNKNOWN)
            if isinstance(error, DeviceError) and error.effect is Effect.UNKNOWN:
                raise
            kind = type(error) if isinstance(error, DeviceError) else DeviceError
            told = kind(f"{str(error) or type(error).__name__}. The outcome is unknown: {left}")
            told.effect = Effect.UNKNOWN
            if link.error is not None:
                link.error = told
            raise told from None
        link.note_effect(Effect.CHANGED)


def sending(link: Link, *commands: object) -> contextlib.AbstractContextManager[None]:
    """Around commands: refuses or marks those that are not known to be read-only."""
    for command in map(str, commands):
        if not readonly.is_read_only(command, link.platform):
            if link.dry_run:
                raise readonly.refuse(repr(command))
            return uncertain(link, repr(command))
    return contextlib.nullcontext()


class Watched:
    """Passes everything on to `target`. After each call, a rejected command is raised."""

    def __init__(self, link: Link, target: Any) -> None:
        self.__dict__.update(sproxy_link=link, sproxy_target=target)

    @property  # type: ignore[misc]
    def __class__(self) -> type:  # for isinstance checks in other people's code
        return type(self.sproxy_target)

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "__class__" and hasattr(value, "write_channel"):  # netmiko's `redispatch`
            from sproxy.connections.drivers.netmiko import carried

            value = carried(value)
        setattr(self.sproxy_target, name, value)

    def __getattr__(self, name: str) -> Any:
        if name in _BENEATH and self.sproxy_link.dry_run:
            raise readonly.refuse(f"what goes through netmiko's {name!r}")
        found = getattr(self.sproxy_target, name)
        # netmiko's file transfer probes through private methods, and expects some rejections.
        if not callable(found) or isinstance(found, type) or name.startswith("_"):
            return found
        return functools.partial(self._call, name, found)

    def _call(self, name: str, method: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        link: Link = self.sproxy_link
        marked: contextlib.AbstractContextManager[None] = contextlib.nullcontext()
        if name.startswith("send_command"):
            command = args[0] if args else kwargs.get("command_string", "")
            marked = sending(link, str(command).rstrip("\r\n\0"))
        elif _CHANGERS.fullmatch(name):
            if link.dry_run and not name.startswith("send_multiline"):
                raise readonly.refuse(f"netmiko's {name}")
            marked = uncertain(link, name)
        elif name == "enable" and link.dry_run:  # the guard trusts whatever this sends
            readonly.check_command(str(args[0] if args else kwargs.get("cmd", "")), UNDEFINED)
        with marked:
            return self._judged(None, method, args, kwargs)

    def _judged(
        self, driver: Driver | None, method: Callable[..., Any], args: Any, kwargs: Any
    ) -> Any:
        link: Link = self.sproxy_link
        link.check()
        link.exchanges, link.failure = [], None
        exchanges = link.exchanges
        try:
            value = method(*args, **kwargs)
        except DeviceError:
            raise
        except Exception:
            # What broke a parser matters more than how it broke.
            _check(link, exchanges, driver)
            raise
        _check(link, exchanges, driver)
        return value


def _check(link: Link, exchanges: list[tuple[str, str]], driver: Driver | None) -> None:
    link.check()
    if link.failure is not None:
        raise link.failure
    judge(exchanges, link.platform, driver)


class WatchedDriver(Watched):
    """A NAPALM driver. In a dry run, only its known read-only methods can be called."""

    #: Whether a module has loaded a candidate, and neither committed nor discarded it.
    sproxy_loaded = False

    def __getattr__(self, name: str) -> Any:
        link: Link = self.sproxy_link
        found = getattr(self.sproxy_target, name)
        plain = found is None or isinstance(found, (str, int, float, list, dict, tuple))
        if callable(found) and hasattr(found, "__self__"):
            return functools.partial(self._call, name, found)
        if link.dry_run and not plain and not getattr(found, "sproxy_guarded", False):
            raise readonly.refuse(f"the driver's {name!r} object")
        return Watched(link, found) if hasattr(type(found), "write_channel") else found

    def _call(self, name: str, method: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        link: Link = self.sproxy_link
        driver = link.driver
        if _GETTERS.fullmatch(name):
            if name != "compliance_report":
                for value in (*args, *kwargs.values()):
                    _check_argument(name, value)
            return self._judged(None if name == "get_config" else driver, method, args, kwargs)
        if name in ("open", "close"):  # the link does both, once
            return None
        if name == "cli":
            commands = args[0] if args else kwargs.get("commands", ())
            with sending(link, *commands):
                return self._judged(None, method, args, kwargs)
        harmless = name in _HARMLESS or (name in _CANDIDATE_METHODS and driver.loads_safely)
        if link.dry_run and not harmless:
            raise readonly.refuse(f"NAPALM's {name}")
        if name.endswith("_candidate") and name in _CANDIDATE_METHODS:
            self._loading(*args, **kwargs)
        quiet = name in _HARMLESS or name in _CANDIDATE_METHODS
        with contextlib.nullcontext() if quiet else uncertain(link, name):
            value = method(*args, **kwargs)
            link.check()
        if name in ("commit_config", "discard_config"):
            self.__dict__["sproxy_loaded"] = False
            link.changing = "" if link.changing == _OPEN_SESSION else link.changing
        return value

    def _loading(self, filename: str | None = None, config: object = None) -> None:
        link: Link = self.sproxy_link
        if link.dry_run and link.driver.runs_text:
            from sproxy.configtree.text import checked

            lines = config if isinstance(config, list) else [config or ""]
            text = Path(filename).read_text() if filename else "\n".join(map(str, lines))
            checked(text, link.platform)
        if link.driver.lasting_sessions and not self.sproxy_loaded:
            link.changing = link.changing or _OPEN_SESSION
            link.on_close(self._abort_session)
        self.__dict__["sproxy_loaded"] = True

    def _abort_session(self) -> None:
        """An EOS config session outlives the connection, so it is ended even after a timeout."""
        link: Link = self.sproxy_link
        session = self.sproxy_target.config_session
        if self.sproxy_loaded and session and link.error is not None:
            link.wind_up(_ABORTING)
            link.revive()
            driver = link.napalm().sproxy_target
            driver.config_session = session
            driver.discard_config()


def _check_argument(method: str, value: object) -> None:
    """Drivers paste these into commands, so each must stay one argument."""
    if isinstance(value, str) and (found := _UNSAFE.search(value) or re.search(r"\s", value)):
        raise DeviceError(f"{value!r} cannot be an argument of {method}: it holds {found[0]!r}")
