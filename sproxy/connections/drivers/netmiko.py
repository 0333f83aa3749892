"""netmiko's platforms on our SSH layer.

A platform's class keeps all that it knows: its login steps, modes and quirks. Our class goes
beneath it, just above `BaseConnection`, and replaces the transport and the reading of replies.
"""

from __future__ import annotations

import contextlib
import functools
import re
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import netmiko
from netmiko.base_connection import BaseConnection
from netmiko.channel import Channel

from sproxy.connections import readonly
from sproxy.connections.drivers import stock
from sproxy.connections.drivers.stock_stream import StockStream
from sproxy.connections.drivers.textfsm import structure
from sproxy.connections.terminal import login
from sproxy.connections.terminal.prober import MixedReply
from sproxy.connections.terminal.prompts import cleaned, promptlike
from sproxy.connections.terminal.questions import Answers, is_open_question
from sproxy.connections.terminal.screen import render
from sproxy.connections.terminal.shell import NoPrompt, Shell, one_line
from sproxy.core.errors import AuthFailed, DeviceError, LoginRefused, Refused, Rejected
from sproxy.platforms.verdict import refusal

if TYPE_CHECKING:
    from sproxy.connections.link import Link
    from sproxy.connections.transport.stream import Stream

_PARSING = (
    *("use_textfsm", "textfsm_template", "use_ttp", "ttp_template", "use_genie"),
    "raise_parsing_error",
)
_SHOW = re.compile(r" *(?:sh(?:ow?)?|disp(?:lay)?) ", re.I)
_REPLY = re.compile(r"y|yes|n|no|", re.I)
#: Seconds to wait for a prompt of a shape that we know, before leaving a platform to netmiko.
_PATIENCE = 4.0
#: Seconds of silence that must follow a reply that netmiko has read.
_AFTERMATH = 1.5


class _ReadTimeout(DeviceError, netmiko.ReadTimeout):
    """One line for the result, and still netmiko's own error for a module that catches it."""


_LOGIN_QUESTION = re.compile(r"\s*(?!last )(?:\S+ )?(?:user ?name|user|login|password) ?:\s*", re.I)


class _StreamChannel(Channel):
    def __init__(self, stream: Stream | StockStream) -> None:
        self._stream = stream

    def read_buffer(self) -> str:
        return self._stream.read(0) or ""

    read_channel = read_buffer

    def write_channel(self, out_data: str) -> None:
        self._stream.write(out_data)


class Carried(BaseConnection):
    """What every platform gains, whichever transport carries it."""

    link: Link
    #: The commands that prepare the session, if sproxy does that and not netmiko.
    setup: tuple[str, ...] | None = None
    #: Everything that it sends passes the dry-run guard.
    sproxy_guarded = True
    shell: Shell | None = None
    preparing = True
    #: Whether one of netmiko's own transports carries the session.
    stock = False
    #: The shell while it finds no prompt, until it has been told the one that netmiko sees.
    _puzzled: Shell | None = None
    _pending: Callable[[], Stream] | None = None
    _typed = ""
    #: The unfinished line that netmiko has read since anything was typed.
    _tail = ""
    _answers: Answers = ()
    #: Whether a change's backend is filling a private candidate, which a dry run allows.
    previewing = False
    #: During the login: how many more times the password may be typed.
    _passwords: int | None = None
    #: During the login: the unfinished line that the device has sent since anything was typed.
    _login_line = ""

    def establish_connection(self, width: int = 511, height: int = 1000) -> None:
        # netmiko's telnet and in-band logins type the password as often as they are asked.
        self._passwords = 1 + (self.username == self.password)
        if self.stock:
            stock.establish(self, lambda: super(Carried, self).establish_connection(width, height))
            stream = StockStream(self.link, self.channel, self.session_log)
            self.channel = _StreamChannel(stream)
            self.shell = Shell(stream, self.RETURN)
        else:
            self._establish(width, height)
        self._passwords = None

    def _establish(self, width: int, height: int) -> None:
        # Some platforms add options to the user name, so that comes from netmiko.
        if self.username != (self.link.settings.username or ""):
            self.link.settings = replace(self.link.settings, username=self.username)
        stream = (self._pending or login.begin_stream(self.link, (width, height)))()
        self._pending = None
        self.channel = _StreamChannel(stream)
        alive = SimpleNamespace(is_active=lambda: stream.open)
        self.remote_conn = SimpleNamespace(transport=alive, close=stream.close)
        self.remote_conn_pre = None
        self._stream = stream
        self.link.phase = "waiting for the first prompt"
        self.special_login_handler()
        self.shell = Shell(stream, self.RETURN)

    def _try_session_preparation(self, force_data: bool = True) -> None:
        if self.shell is not None and self.setup is not None:
            self.shell = login.prepare(self.link, self._stream, self.setup)
            self.base_prompt = self.shell.prompt[:-1][:16]
            self.ansi_escape_codes = True
        else:
            super()._try_session_preparation(force_data)

    def _build_ssh_client(self) -> Any:
        return stock.netmiko_client(self, super()._build_ssh_client())

    def write_channel(self, out_data: str) -> None:
        self.link.check()
        if self._passwords is not None:
            self._limit_login(self._passwords, out_data)
        if self.link.dry_run:
            self._guard(out_data)
        if self.shell is not None and out_data != "\0":  # a keep-alive gets no answer
            self.shell.settled, self.shell.open_question, self._tail = False, "", ""
            if self.preparing and len(line := out_data.strip()) > 5:
                self.shell.typed = [line]
        # Not through netmiko's own method, which logs what is typed: enable secrets too.
        self.channel.write_channel(out_data)

    def _limit_login(self, passwords_left: int, text: str) -> None:
        """Type nothing into a second login: even a bare Enter there counts towards a lock-out."""
        is_password = bool(self.password) and text.strip("\r\n") == self.password
        if passwords_left == 0 and (is_password or _LOGIN_QUESTION.fullmatch(self._login_line)):
            raise LoginRefused("the device asks for the password again; check the credentials")
        self._passwords, self._login_line = passwords_left - is_password, ""

    def _guard(self, text: str) -> None:
        """Judge an unfinished line too, as the next search for the prompt would enter it."""
        *lines, rest = re.split(r"\r\n|[\r\n]", self._typed + text.replace("\0", ""))
        for line in (*lines, rest):
            if self.preparing:
                readonly.check_preparation(line)
            elif not self.previewing and (not self.secret or line != self.secret):
                readonly.check_command(line, self.link.platform)
        self._typed = rest

    def read_channel(self) -> str:
        self.link.check()
        text = super().read_channel()
        if self._passwords is not None:
            self._login_line = (self._login_line + text).rpartition("\n")[2][-300:]
        if not isinstance(self.channel, _StreamChannel):  # a stock transport's login
            self.link.record(text)
        elif self.shell is not None and any(line in text for line in self.shell.typed):
            self.shell.echoes = True
        if self.shell is not None and text and not self.preparing:
            self._tail = (self._tail + text).rpartition("\n")[2][-300:]
            tail = render(self._tail).strip()
            self.shell.open_question = tail if is_open_question(tail, self.shell.prompt) else ""
        return text

    def read_until_pattern(self, *args: Any, **kwargs: Any) -> str:
        text = super().read_until_pattern(*args, **kwargs)
        self.link.note_reply()
        return text

    def _at_prompt(self) -> Shell | None:
        """The shell, in step with the device, unless this platform's prompt is beyond it."""
        if self.shell is not None and not self.shell.settled:
            self._read_buffer = self._typed = ""
            try:
                if self.protocol != "ssh" and not self.shell.prompt:
                    self.shell.learn_newline(_PATIENCE)
                self.shell.sync(None if self.shell.prompt else _PATIENCE)
            except NoPrompt:
                self.shell, self._puzzled = None, self.shell
        if self._puzzled is not None and not self.preparing:
            shell, self._puzzled = self._puzzled, None
            with contextlib.suppress(NoPrompt, ValueError, netmiko.ReadTimeout):
                shell.expect(super().find_prompt())
                shell.sync(_PATIENCE)
                self.shell = shell
        return self.shell

    def find_prompt(self, delay_factor: float = 1.0, pattern: str | None = None) -> str:
        if (shell := self._at_prompt()) is not None:
            return shell.prompt
        return super().find_prompt(delay_factor, pattern)

    def check_enable_mode(self, check_string: str = "") -> bool:
        if (shell := self._at_prompt()) is not None:
            return check_string in shell.prompt
        return super().check_enable_mode(check_string)

    def check_config_mode(self, check_string: str = "", *args: Any, **kwargs: Any) -> bool:
        """netmiko would wait for seconds of silence, to see a prompt that the shell knows."""
        if self.is_asked:
            self._at_prompt()
        if check_string == ")#" and (shell := self._at_prompt()) is not None:
            return check_string in shell.prompt
        return super().check_config_mode(check_string, *args, **kwargs)

    def enable(self, cmd: str = "", pattern: str = "ssword", *args: Any, **kwargs: Any) -> str:
        if self.check_enable_mode():
            return ""
        self.link.phase = "entering enable mode"
        if self.shell is None or cmd != "enable" or self.setup is None:
            try:
                with self.trusted():
                    return super().enable(cmd, pattern, *args, **kwargs)
            except (ValueError, netmiko.ReadTimeout):
                raise AuthFailed("cannot enter enable mode; check `secret`") from None
        reply = self.shell.run(cmd, secret=self.secret or "")
        if not self.check_enable_mode():
            raise AuthFailed(f"cannot enter enable mode ({reply.split('%')[-1].strip()})")
        return reply

    @contextlib.contextmanager
    def trusted(self) -> Iterator[None]:
        """For the platform's own steps at login and logout."""
        before, self.preparing = self.preparing, True
        try:
            yield
        finally:
            self.preparing = before

    @contextlib.contextmanager
    def answering(self, answers: Answers) -> Iterator[None]:
        """Meanwhile, questions that fit these patterns are answered, and not declined."""
        before, self._answers = self._answers, answers
        try:
            yield
        finally:
            self._answers = before

    @property
    def is_asked(self) -> bool:
        """Whether a caller has left the device at a question, which Enter might answer."""
        return self.shell is not None and bool(self.shell.open_question)

    def is_alive(self) -> bool:
        return super().is_alive() if self.stock else self._stream.open

    def send_command(self, command_string: str, *args: Any, **kwargs: Any) -> Any:
        """netmiko's arguments, but the job's deadline stands in for its default time limit."""
        kwargs.update(zip(("expect_string", "read_timeout"), args, strict=False))
        if self.read_timeout_override:
            kwargs["read_timeout"] = self.read_timeout_override
        if command_string == "\0":  # NAPALM's keep-alive
            self.write_channel(command_string)
            return ""
        parsing = {key: kwargs.pop(key) for key in _PARSING if key in kwargs}
        command = one_line(command_string.rstrip("\r\n"))
        if self.is_asked and (kwargs.get("expect_string") or _REPLY.fullmatch(command)):
            kwargs["expect_string"] = kwargs.get("expect_string") or re.escape(self.base_prompt)
            kwargs["cmd_verify"] = False
        whole = kwargs.get("expect_string") is None and kwargs.get("normalize", True)
        if whole and (shell := self._at_prompt()) is not None:
            return self._answer(command, self._run(shell, command, kwargs), parsing)
        kwargs.setdefault("read_timeout", self.link.timeout)
        with self._sending(command):
            reply = str(super().send_command(command_string, **kwargs))
            if whole and not self.preparing:
                self._check_ended(command)
        if whole and (clean := cleaned(command, reply)) != reply:
            # A log message after the prompt has hidden it from netmiko.
            head, _, last = clean.rstrip().rpartition("\n")
            hidden = kwargs.get("strip_prompt", True) and last.startswith(self.base_prompt)
            reply = head if hidden and promptlike(last) else clean
        return self._answer(command, reply, parsing)

    def _check_ended(self, command: str) -> None:
        """Nothing has confirmed the prompt at which netmiko stopped, so see that no more comes."""
        time.sleep(_AFTERMATH)
        rest = cleaned(command, self.read_channel()).split("\n")
        if any(line.strip() and self.base_prompt not in line for line in rest):
            raise MixedReply(command)

    def send_config_line(self, line: str) -> str:
        """Like `send_command`, in one round trip if the device has nothing to say."""
        shell = self._at_prompt()
        assert shell is not None
        with self._sending(line):
            escape = self.link.platform.terminal.escape
            reply = shell.run(line, answers=self._answers, escape=escape, usually_silent=True)
        self._rebase(shell.prompt)
        return reply

    def _prompt_handler(self, auto_find_prompt: bool) -> str:
        """netmiko would end a reply wherever it holds the prompt's text, and drop the rest."""
        pattern = super()._prompt_handler(auto_find_prompt)
        if not auto_find_prompt:  # this is the host name alone
            return pattern
        for _ in range(2):  # it may have taken a log message, or half of the prompt
            if re.escape(self.base_prompt.strip()) not in pattern:
                pattern = super()._prompt_handler(True)
        return pattern + r"(?=\s*\Z|\s*.*%[A-Z][\w-]*-\d-)"

    def send_command_timing(self, command_string: str, *args: Any, **kwargs: Any) -> Any:
        """Silence does not end the reply to a `show`: only a prompt or a question does."""
        parsing = {key: kwargs.pop(key) for key in _PARSING if key in kwargs}
        command = one_line(command_string.rstrip("\r\n"))
        whole = _SHOW.match(command) and kwargs.get("normalize", True)
        if whole and (shell := self._at_prompt()) is not None:
            return self._answer(command, self._run(shell, command, kwargs, asking=True), parsing)
        with self._sending(command):
            reply = str(super().send_command_timing(command_string, *args, **kwargs))
        return self._answer(command, reply, parsing)

    def _run(
        self, shell: Shell, command: str, options: Mapping[str, Any], asking: bool = False
    ) -> str:
        with self._sending(command), self.link.within(options.get("read_timeout")):
            reply = shell.run(
                command, asking=asking, answers=self._answers, repeatable=self._only_shows
            )
        self._rebase(shell.prompt)
        if not options.get("strip_command", True):
            reply = f"{command}\n{reply}"
        if shell.settled and not options.get("strip_prompt", True):
            reply = f"{reply}\n{shell.prompt}"
        return reply

    def _only_shows(self, command: str) -> bool:
        return readonly.is_read_only(command, self.link.platform)

    def send_config_set(self, config_commands: Any = None, **kwargs: Any) -> str:
        """Stop at the first rejected line, where netmiko would send the rest."""
        lines = (
            [config_commands] if isinstance(config_commands, str) else [*(config_commands or ())]
        )
        if self.link.dry_run:
            raise readonly.refuse("send_config_set")
        kwargs.setdefault("error_pattern", r"(?m)^\s*(?:% ?(?:Invalid|Incomplete|Ambig|Unknown).*)")
        try:
            return super().send_config_set(lines, **kwargs)
        except netmiko.ConfigInvalidException as exc:
            raise Refused(f"the device rejected a config line: {exc}") from None

    @contextlib.contextmanager
    def _sending(self, command: str) -> Iterator[None]:
        if self.link.dry_run:
            self._guard(command + "\n")
        self.link.phase = f"waiting for the reply to {command!r}"
        try:
            yield
        except netmiko.ReadTimeout as exc:
            cause = str(exc).strip().partition("\n")[0].rstrip(".")
            raise _ReadTimeout(
                f"the reply to {command!r} did not end as netmiko expects ({cause}); "
                "check expect_string and read_timeout"
            ) from None
        self.link.phase = "running the function"
        self.link.note_reply()

    def _rebase(self, prompt: str) -> None:
        """Follow a change of host name, which netmiko's own reads depend on."""
        if self.base_prompt not in prompt:
            self.base_prompt = re.sub(r"(\(.*\))?.$", "", prompt)[:16]

    def _answer(self, command: str, reply: str, parsing: Mapping[str, Any]) -> Any:
        self.link.exchanges.append((command, reply))
        if not any(key.startswith("use_") and wanted for key, wanted in parsing.items()):
            return reply
        if (cause := refusal(command, reply, self.link.platform)) is not None:
            raise Rejected(command, cause)
        return structure(self.link.platform, self.device_type, command, reply, parsing)


@functools.cache
def carried(platform: type[BaseConnection]) -> type[Carried]:
    return type(platform.__name__, (platform, Carried), {})
