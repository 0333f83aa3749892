"""Logs in over SSH: identity first, then each credential at most once."""

from __future__ import annotations

import asyncio
import contextlib
import os
import re
import socket
import subprocess
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar

from sproxy.connections.transport import crowding
from sproxy.connections.transport.asyncssh_patches import asyncssh, handshake
from sproxy.connections.transport.endpoint import (
    LEGACY,
    Endpoint,
    certified,
    endpoint_of,
    read_certificates,
    shared_options,
)
from sproxy.connections.transport.identity import identity_of
from sproxy.connections.transport.logins import Attempt
from sproxy.connections.transport.stream import Stream
from sproxy.core.errors import (
    AuthFailed,
    DeviceError,
    LoginRefused,
    LoginWithheld,
    Skipped,
    Unreachable,
)

if TYPE_CHECKING:
    from sproxy.config.settings import Settings
    from sproxy.connections.link import Link

T = TypeVar("T")


def login(
    link: Link, port: int | None = None
) -> Callable[[], Awaitable[asyncssh.SSHClientConnection]]:
    """Give a coroutine function for the device's one connection, which its sessions share."""
    settings = replace(link.settings, port=port) if port else link.settings
    own = port or ""  # a connection to another port is a session of its own
    endpoint = link.session(f"endpoint{own}", lambda: prepared(link, settings))
    tasks: list[asyncio.Task[asyncssh.SSHClientConnection]] = link.session(f"ssh{own}", list)

    async def attempt() -> asyncssh.SSHClientConnection:
        return await with_retries(link, lambda: _login(link, endpoint, owned=True))

    async def connected() -> asyncssh.SSHClientConnection:
        if not tasks:
            tasks.append(asyncio.create_task(crowding.log_in(link, endpoint, attempt)))
        return await tasks[0]

    return connected


def prepared(link: Link, settings: Settings) -> Endpoint:
    """Do the part of a login that reads files, so that the event loop never has to."""
    endpoint = endpoint_of(link.loop, settings)
    hop: Endpoint | None = endpoint
    while hop is not None:
        shared_options(link.loop, hop)
        identity_of(link.loop, hop)
        hop = hop.via
    return endpoint


async def with_retries(link: Link, attempt: Callable[[], Awaitable[T]]) -> T:
    """Keep to `login_rate`, and retry while no credential and no command has been sent."""
    retries = link.loop.ctx.config.connect_retries
    for number in range(retries + 1):
        if delay := link.loop.login_delay():
            link.deadline += delay
            await asyncio.sleep(delay)
        try:
            return await attempt()
        except _Final:
            raise
        except Unreachable:
            if number == retries:
                raise
        await asyncio.sleep(min(0.25 * 2**number, 4))
    raise AssertionError


class _Final(Unreachable):
    """Trying again would not help, or would send a password twice."""


async def open_stream(link: Link, connection: Any, size: tuple[int, int]) -> Stream:
    link.phase = "opening a shell"
    stream = Stream(link, link.settings.optional_args.get("encoding") or "utf-8")
    try:
        await connection.create_session(lambda: stream, term_type="vt100", term_size=size)
    except (asyncssh.Error, OSError) as exc:
        raise DeviceError(f"the device refused to open a shell: {exc}") from None
    return stream


class _Client(asyncssh.SSHClient):
    """Answers one server's questions during the login."""

    def __init__(self, link: Link, endpoint: Endpoint) -> None:
        self.loop = link.loop
        self.endpoint = endpoint
        self.attempt = Attempt(link, endpoint.username, endpoint.password or "")
        self.password_sent = self.password_refused = False
        self.refusal: DeviceError | None = None
        self._answered: list[str] = []
        self._connection: Any = None
        self._agent: Any = None

    def connection_made(self, conn: asyncssh.SSHClientConnection) -> None:
        self._connection = conn
        self.loop.open.add(conn)

    def connection_lost(self, exc: Exception | None) -> None:
        self.loop.open.discard(self._connection)
        self._connection = None
        if self._agent is not None:
            self._agent.close()

    def validate_host_public_key(self, host: str, addr: str, port: int, key: Any) -> bool:
        try:
            identity_of(self.loop, self.endpoint).verify(key.public_data)
        except DeviceError as exc:
            self.refusal = exc
        return self.refusal is None

    async def public_key_auth_requested(self) -> list[asyncssh.SSHKeyPair] | None:
        """When the other keys have failed: each CertificateFile whose key is in the agent."""
        path = shared_options(self.loop, self.endpoint).agent_path
        if self._agent is not None or not (self.endpoint.certificates and self.endpoint.agent):
            return None
        self._agent = asyncssh.SSHAgentClient(path or "")
        try:
            return certified(await self._agent.get_keys(), read_certificates(self.endpoint))
        except (OSError, ValueError):
            return None

    async def password_auth_requested(self) -> str | None:
        self.password_refused |= self.password_sent
        if self.password_sent or self.refusal or not self.endpoint.password:
            return None
        loop = asyncio.get_running_loop()
        turn: asyncio.Future[bool] = loop.create_future()

        def settle(allowed: bool) -> None:
            if not turn.done():
                turn.set_result(allowed)

        self.attempt.ask(lambda allowed: self.loop.soon(settle, allowed))
        if not await turn:
            self.refusal = self.attempt.skipped()
            return None
        self.password_sent = True
        return self.endpoint.password

    def kbdint_auth_requested(self) -> str | None:
        self.password_refused |= self.password_sent
        return "" if self.endpoint.password and not (self.password_sent or self.refusal) else None

    async def kbdint_challenge_received(
        self, name: str, instructions: str, lang: str, prompts: Sequence[tuple[str, bool]]
    ) -> list[str] | None:
        answers = []
        for prompt, echo in prompts:
            if "do you accept" in prompt.lower():  # PAN-OS asks this of its login banner
                answer: str | None = "yes"
            elif echo:
                answer = self.endpoint.username if re.search("user|login", prompt, re.I) else None
            else:
                answer = await self.password_auth_requested()
            if answer is None:
                if not self.refusal and prompt not in self._answered:
                    self.refusal = AuthFailed(
                        f"{self.endpoint} asks {prompt.strip()[:80]!r}, which sproxy cannot answer"
                    )
                return None
            answers.append(answer)
            self._answered.append(prompt)
        return answers


async def _login(link: Link, endpoint: Endpoint, owned: bool) -> asyncssh.SSHClientConnection:
    """Log in. An `owned` connection closes with the link; a jump host's lasts for the job."""
    loop = link.loop
    options = shared_options(loop, endpoint)
    tunnel = await bastion(link, endpoint.via) if endpoint.via else None
    client = _Client(link, endpoint)
    methods = ["password", "keyboard-interactive"] if endpoint.password else []
    if endpoint.key_files is not None:
        methods.insert(0 if endpoint.keys_first else len(methods), "publickey")
    offered = identity_of(loop, endpoint).algorithms(str(options.server_host_key_algs).split(","))

    async def dial(factory: Callable[[], Any]) -> None:
        await transport(link, endpoint, tunnel, factory)
        link.phase = f"logging in to {'' if owned else 'the jump host '}{endpoint}"

    try:
        connection = await handshake(
            options,
            dial,
            endpoint.legacy,
            host=endpoint.host,
            port=endpoint.port,
            username=endpoint.username,
            protocol_factory=lambda: client,
            preferred_auth=methods or ["none"],
            known_hosts=([], [], []) if loop.known_hosts.checking else None,
            server_host_key_algs=offered,
        )
    except (asyncssh.Error, OSError, ValueError) as exc:
        # Some devices refuse a password by hanging up.
        client.attempt.end(False if client.password_sent else None)
        raise client.refusal or _explain(exc, endpoint, client.password_sent) from None
    except BaseException:
        client.attempt.end(None)
        raise
    # A key may have let us in after the password was refused.
    client.attempt.end(not client.password_refused if client.password_sent else None)
    if owned:
        link.access.ssh_since = time.monotonic()
        link.on_cut(lambda: loop.soon(connection.close))
    return connection


def _explain(error: Exception, endpoint: Endpoint, password_sent: bool) -> DeviceError:
    user = f"{endpoint.username!r} at {endpoint}"
    if isinstance(error, asyncssh.PermissionDenied):
        if password_sent:
            return crowding.PasswordRefused(
                f"the password of {user} was refused; check `username` and `password`"
            )
        if endpoint.password:
            return LoginRefused(f"{endpoint} takes no password and accepted no key; set `key_file`")
        return LoginRefused(
            f"no key was accepted for {user}; set `password`, or `key_file` and any `passphrase`, "
            "or pass --ask-pass"
        )
    if "too many authentication" in str(error).lower() and not password_sent:
        return LoginRefused(
            f"too many keys were refused for {user}; name the right one with `key_file`"
        )
    if password_sent:
        return crowding.PasswordRefused(
            f"the connection was closed after the password of {user} was sent"
        )
    if offer := re.search(r"No matching (.*) algorithm found.* received (\S+)", str(error)):
        legacy = {name for names in LEGACY.values() for name in names.split(",")}
        advice = "sproxy supports none of them"
        if offer[1] == "host key" and endpoint.host_keys.algorithms:
            advice = "check HostKeyAlgorithms in the SSH config"
        elif legacy & set(offer[2].split(",")) and not endpoint.legacy:
            advice = "these are weak; to allow them, set `legacy_ssh: true` on this device"
        return _Final(f"{endpoint} offers only {offer[2]} for {offer[1]}; {advice}")
    advice = (
        "is that an SSH port?" if endpoint.legacy else "an old device may need `legacy_ssh: true`"
    )
    hung_up = isinstance(error, asyncssh.ConnectionLost | OSError)
    if endpoint.proxy_command and hung_up:
        advice = "its ProxyCommand may have failed; `ssh` shows why"
    kind = crowding.HungUp if hung_up else Unreachable
    return kind(f"the SSH handshake with {endpoint} failed: {error}; {advice}")


async def bastion(link: Link, endpoint: Endpoint) -> asyncssh.SSHClientConnection:
    """The one connection to a jump host. A refused login stays refused; a lost one is redone."""
    link.phase = f"logging in to the jump host {endpoint}"
    task = link.loop.bastions.get(endpoint)
    if task is not None and task.done():
        error = task.exception()
        if isinstance(error, Unreachable) or (error is None and task.result().is_closed()):
            task = None
    if task is None:
        task = link.loop.bastions[endpoint] = asyncio.create_task(_login(link, endpoint, False))
    try:
        connection: asyncssh.SSHClientConnection = await asyncio.shield(task)
    except DeviceError as exc:
        # Another of the device's logins would fare no better with the jump host.
        kinds: dict[type, type[DeviceError]] = {
            LoginRefused: AuthFailed,
            crowding.PasswordRefused: AuthFailed,
            LoginWithheld: Skipped,
        }
        kind = kinds.get(type(exc), type(exc))
        raise kind(f"jump host: {str(exc).removeprefix('jump host: ')}") from None
    return connection


async def transport(
    link: Link, endpoint: Endpoint, tunnel: Any, factory: Callable[[], Any]
) -> None:
    """Connect a protocol to an address: directly, through a bastion, or through a command."""
    link.phase = f"connecting to {endpoint}"
    loop = asyncio.get_running_loop()
    if tunnel is not None:
        opening = tunnel.create_connection(factory, endpoint.host, endpoint.port)
    elif endpoint.proxy_command:
        opening = loop.create_connection(factory, sock=_spawn(link, endpoint.proxy_command))
    else:
        opening = loop.create_connection(factory, endpoint.host, endpoint.port)
    await reach(endpoint, opening)


async def reach(endpoint: Endpoint, opening: Awaitable[T]) -> T:
    """Wait for a TCP connection, and say plainly why there is none."""
    try:
        return await asyncio.wait_for(opening, endpoint.connect_timeout)
    except asyncio.TimeoutError:
        cause = f"no answer in {endpoint.connect_timeout:g} s"
    except asyncssh.Error as exc:
        cause = f"the jump host {endpoint.via} says: {exc.reason}"
    except socket.gaierror as exc:
        cause = f"the name does not resolve ({exc.strerror})"
    except OSError as exc:
        cause = os.strerror(exc.errno).lower() if exc.errno else str(exc)
    raise Unreachable(f"cannot connect to {endpoint}: {cause}; check `host`, `port` and the path")


def _spawn(link: Link, command: str) -> socket.socket:
    link.loop.open -= {c for c in link.loop.open if isinstance(c, _Child) and c.has_ended()}
    # Ctrl-C reaches every process of the terminal, and a change needs its session to clean up.
    shell = ["sh", "-c", f"trap '' INT; exec {command}"]
    ours, theirs = socket.socketpair()
    with theirs:
        try:
            process = subprocess.Popen(
                shell, stdin=theirs.fileno(), stdout=theirs.fileno(), stderr=subprocess.DEVNULL
            )
        except OSError as exc:
            ours.close()
            raise _Final(f"cannot run the ProxyCommand: {exc.strerror}") from None
    link.loop.open.add(_Child(process))
    return ours


class _Child:
    """A ProxyCommand's process, kept so that it can be killed if it outlives its socket."""

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        self._process = process

    def has_ended(self) -> bool:
        return self._process.poll() is not None

    def close(self) -> None:
        self._process.kill()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(0.2)
