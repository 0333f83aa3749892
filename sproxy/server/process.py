"""The resident process: one for each config folder and user."""

from __future__ import annotations

import logging
import threading
import time
import weakref
from collections.abc import Callable
from contextlib import ExitStack
from pkgutil import resolve_name
from typing import Protocol

from sproxy.config.keys import Config, load_config
from sproxy.config.secrets import Secrets
from sproxy.connections.pool import Pool
from sproxy.context import Context
from sproxy.ipc.address import Address
from sproxy.jobs.execution import describe
from sproxy.server.bus import Bus
from sproxy.server.jobs import Jobs, ServerClient
from sproxy.server.local import Listener
from sproxy.server.options import ServerOptions, server_options
from sproxy.server.warm_workers import Workers

log = logging.getLogger("sproxy")

#: "module:function" of each background component's factory, `(server, config) -> Component | None`.
#: A factory checks its part of the config, raises ConfigError, and starts nothing.
COMPONENTS: tuple[str, ...] = (
    "sproxy.server.reactor.running:component",
    "sproxy.server.commits:Commits",
    "sproxy.server.beacons.running:component",
)

#: Seconds between looks at the config.
_TICK = 1.0
#: Seconds for which the server's own jobs remember that a password was refused.
_LOCK_OUT = 300.0


class Component(Protocol):
    """It may also have `busy`: while that is true, an on-demand server does not end."""

    def start(self) -> None:
        """Begin, in threads of its own."""

    def stop(self) -> None:
        """End those threads, promptly."""


class Server:
    """`run` serves until `stop` is called."""

    def __init__(self, address: Address, *, on_demand: bool = False) -> None:
        self.address = address
        #: Whether `--warm` started it, in which case it ends when it is idle.
        self.on_demand = on_demand
        self.bus = Bus()
        self.pool = Pool(lock_out=_LOCK_OUT)
        self.jobs = Jobs(self.bus, self.client)
        self.workers = Workers(self.bus)
        self.options = ServerOptions()
        #: The config that the components were built from.
        self.config: Config | None = None
        self.components: dict[str, Component] = {}
        self.stopping = False
        #: End as soon as there is no work, to make way for another server.
        self.retiring = False
        self._problem = ""
        self._wake = threading.Event()
        self._lock = threading.Lock()
        self._secrets: weakref.WeakSet[Secrets] = weakref.WeakSet()

    def client(self) -> ServerClient:
        """A client on the config as it is now."""
        return ServerClient(self.address.folder, self._adopt)

    def _adopt(self, ctx: Context) -> None:
        ctx.pool, ctx.publish = self.pool, self.bus.publish
        with self._lock:
            self._secrets.add(ctx.secrets)

    def mask(self, text: str) -> str:
        """Hide the secrets of every job that is still about."""
        with self._lock:
            known = list(self._secrets)
        for secrets in known:
            text = secrets.hide(text)
        return text

    def load_config(self) -> Config:
        return load_config(self.address.folder or None, search=False)

    def stop(self) -> None:
        self.stopping = True
        self._wake.set()

    def run(self, ready: Callable[[ExitStack], object]) -> None:
        """`ready` is called once everything runs. What it puts on the stack is closed last."""
        with ExitStack() as stack:
            listener = stack.enter_context(Listener(self))
            extras = stack.enter_context(ExitStack())
            stack.callback(self._wind_down, listener)
            if self.on_demand:  # a broken config is for the run itself to report
                self._reload()
            else:
                self._configure(self.load_config())
            listener.start()
            ready(extras)
            self._watch(listener)

    def _watch(self, listener: Listener) -> None:
        while not self.stopping:
            self._wake.wait(0.05 if self.retiring else _TICK)
            if self.stopping:
                return
            self._reload()
            self.workers.trim()
            working = self.jobs.busy or self.workers.busy
            if self.retiring and not working:
                return
            if working or any(getattr(part, "busy", False) for part in self.components.values()):
                listener.last_used = time.monotonic()
            elif self.on_demand and listener.close_if_idle(self.options.idle_exit):
                return

    def _wind_down(self, listener: Listener) -> None:
        self.stopping = True
        listener.stop_accepting()
        self._stop_components()
        self.workers.interrupt()
        self.jobs.close()
        self.workers.close()
        self.pool.close()
        self.bus.close()

    def _reload(self) -> None:
        """Follow an edit. A bad one is reported once, and the last good config stays in force."""
        try:
            config = self.load_config()
            if self.config is None or config.raw != self.config.raw:
                again = self.config is not None
                self._configure(config)
                if again:
                    log.info("the config has changed, and is in force")
                    self.bus.publish("sproxy/config/reloaded", {})
            self._problem = ""
        except Exception as exc:
            if (problem := describe(exc)) != self._problem:
                self._problem = problem
                log.error("%s", problem)
                self.bus.publish("sproxy/config/error", {"error": problem})

    def _configure(self, config: Config) -> None:
        options = server_options(config)
        built = {name: resolve_name(name)(self, config) for name in COMPONENTS}
        self._stop_components()
        self.options = self.jobs.options = self.workers.options = options
        self.pool.limit(options.max_sessions, options.sessions_per_device, options.session_idle)
        self.config = config
        for name, component in built.items():
            if component is not None:
                self.components = {**self.components, name: component}
                component.start()

    def _stop_components(self) -> None:
        running, self.components = self.components, {}
        for name, component in reversed(running.items()):
            try:
                component.stop()
            except Exception as exc:
                log.error("%s did not stop: %s", name, describe(exc))
