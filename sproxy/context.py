"""The context: everything a plugin may use, passed to it as an argument."""

from __future__ import annotations

import copy
import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from sproxy.config.options import Options
from sproxy.config.secrets import Secrets
from sproxy.config.settings import AUTO
from sproxy.core.errors import DeviceError
from sproxy.core.results import failure
from sproxy.core.terms import Terms
from sproxy.inventory.devices import Inventory
from sproxy.platforms.registry import Platforms
from sproxy.plugins.loader import Loader
from sproxy.plugins.tables import TemplateTable
from sproxy.templates.rendering import Templates

if TYPE_CHECKING:
    from pathlib import Path

    from sproxy.changes.journal.entry import Journal
    from sproxy.config.keys import Config
    from sproxy.config.settings import Settings
    from sproxy.connections.link import Link
    from sproxy.connections.pool import Pool
    from sproxy.core.device import Device
    from sproxy.platforms.definition import Platform
    from sproxy.plugins.function import Call

T = TypeVar("T")

log = logging.getLogger("sproxy")
log.addHandler(logging.NullHandler())


def build_context(
    config: Config,
    devices: Mapping[str, Any] | None = None,
    host_functions: Mapping[str, Callable[..., Any]] | None = None,
) -> Context:
    """Build a job's context. Every process does it here, so plugins load alike in all."""
    return Context(config, devices, host_functions)


class Context:
    """The config, the loader and the secrets of one job."""

    #: In a resident process: the sessions that outlive a job, and `publish(tag, data, device)`.
    pool: Pool | None = None
    publish: Callable[[str, dict[str, Any], str], object] | None = None
    #: For a remote caller's job: given a file and what includes it, raises if it is off limits.
    confine: Callable[[Path, Path | None], None] | None = None

    #: The id of the job that this context serves, once that has started.
    jid = ""
    #: The names of that job's devices.
    targets: Sequence[str] = ()
    #: What that job asks of its changes.
    terms = Terms()
    #: Where the journal is kept elsewhere, as for a Celery worker: the way to it.
    journal: Journal | None = None

    #: The kind of function that `call` and a template's `salt` reach.
    _kind = "runners"

    def __init__(
        self,
        config: Config,
        devices: Mapping[str, Any] | None = None,
        host_functions: Mapping[str, Callable[..., Any]] | None = None,
    ) -> None:
        self.config = config
        self.given_devices = devices
        #: The context of the whole job, for a device's too.
        self.job: Context = self
        #: The runners of the Salt master that sproxy runs inside, if it does.
        self.host_functions = {} if host_functions is None else host_functions
        self.secrets = Secrets(config)
        self.notices: list[str] = []
        #: What `shared` has made.
        self.kept: dict[object, Any] = {}
        if config.needs_checkouts:
            from sproxy.config.git import check_out

            self.config = config.with_checkouts(check_out(config, self.secrets, self.notice))
        self.loader = Loader(self)
        self.platforms = Platforms(self.loader.platform_sources)
        self.templates = Templates(self)
        self.inventory = Inventory(self, devices)

    @property
    def as_device(self) -> DeviceContext | None:
        """This context, if it is a device's."""
        return None

    def shared(self, key: object, make: Callable[[], T]) -> T:
        """One object for all of the job's devices. `make` must be cheap: threads may race to it."""
        if key not in self.kept:
            self.kept.setdefault(key, make())
        found: T = self.kept[key]
        return found

    def notice(self, text: str) -> None:
        """Warn the user, once, of something that does not stop the job."""
        text = self.secrets.mask(text)
        if text not in self.notices:
            self.notices.append(text)
            log.warning("%s", text)

    def call(self, function: str, /, *args: Any, **kwargs: Any) -> Any:
        """Run a module's function on this device, or with no device one in `_runners`.

        A value with `result: false` is raised.
        """
        found = self.loader.function(function, self._kind)
        value = self.invoke(found.bind(args, kwargs))
        if (cause := failure(value)) is not None:
            raise DeviceError(f"{function}: {cause}")
        return value

    def invoke(self, call: Call) -> Any:
        """Run a checked call and return its value, whatever that says."""
        ctx = self
        if call.test and not self.config.test:  # so that the jobs that it starts are dry runs
            ctx = copy.copy(self)
            ctx.config, ctx.job = self.config.replace(test=True), ctx
        return call.function.func(ctx, *_fresh(call.args), **_fresh(dict(call.kwargs)))

    def template_variables(self) -> dict[str, Any]:
        salt = TemplateTable(self, self._kind)
        return {"opts": Options(self), "salt": salt, "saltenv": self.config.saltenv}

    def for_device(self, device: Device, link: Link | None = None) -> DeviceContext:
        """The context of one device. Without a link it cannot connect."""
        return DeviceContext(self, device, link)


class DeviceContext(Context):
    """What a function gets: one device's name, data and connections."""

    _kind = "modules"

    def __init__(self, parent: Context, device: Device, link: Link | None) -> None:
        self.__dict__.update(parent.__dict__)
        self.device = device
        self.name = device.name
        self._link = link
        #: How often a connection was asked for where none is allowed.
        self.refused_logins = 0
        # Not cached_property: before Python 3.12 that takes one lock for all instances.
        self._cache: dict[str, Any] = {}

    @property
    def as_device(self) -> DeviceContext:
        return self

    def _cached(self, key: str, make: Callable[[DeviceContext], Any]) -> Any:
        if key not in self._cache:
            self._cache[key] = make(self)
        return self._cache[key]

    @property
    def grains(self) -> Mapping[str, Any]:
        """Facts about the device. Those that only it knows are fetched when first read."""
        grains: Mapping[str, Any] = self._cached("grains", self.inventory.grains)
        return grains

    @property
    def pillar(self) -> Mapping[str, Any]:
        pillar: Mapping[str, Any] = self._cached("pillar", self.inventory.pillar)
        return pillar

    @property
    def settings(self) -> Settings:
        settings: Settings = self._cached("settings", self.inventory.settings)
        return self._link.access.applied(settings) if self._link else settings

    @property
    def accounts(self) -> frozenset[str]:
        """The users that sproxy logs in as, now or as a fallback. A change must keep them all."""
        names = {*self.inventory.profile(self).accounts(), self.settings.username}
        return frozenset(name for name in names if name)

    @property
    def has_settings(self) -> bool:
        """Whether `settings` has been read, so that reading it again fetches no secret."""
        return "settings" in self._cache

    @property
    def platform(self) -> Platform:
        """The definition of the device's platform. Its name is "" if there is none."""
        if self.settings.driver == AUTO:  # it is not cached, and no login is allowed
            self.inventory.profile(self).unknown("os")
        platform: Platform = self._cached("platform", lambda ctx: ctx.platforms.of(ctx.settings))
        if platform.variants and self._link is not None:  # the login shows which one applies
            platform = getattr(self._link, "platform", platform)
        return platform

    @property
    def test(self) -> bool:
        """Whether this is a dry run."""
        return self._link.dry_run if self._link else self.config.test

    @property
    def can_connect(self) -> bool:
        return self._link is not None and not self.config.no_connect

    @property
    def own_link(self) -> Link | None:
        """The link as it is, to read what happened on it. Unlike `link`, this never raises."""
        return self._link

    @property
    def link(self) -> Link:
        """The device's sessions and deadline."""
        self.refused_logins += not self.can_connect
        if self._link is None:
            raise DeviceError(f"{self.name} cannot be contacted while targets are being resolved")
        if self.config.no_connect:
            raise DeviceError("this function needs a connection; run it without --no-connect")
        self._link.configure(self.settings)
        return self._link

    @property
    def napalm(self) -> Any:
        """The device's NAPALM driver, opened on first use."""
        return self.link.napalm()

    @property
    def netmiko(self) -> Any:
        """The device's netmiko connection, opened on first use. It shares NAPALM's login."""
        return self.link.netmiko()

    def invoke(self, call: Call) -> Any:
        """Run a checked call and return its value, whatever that says."""
        func = call.function.func
        # Devices run side by side, so each gets containers of its own.
        args, kwargs = _fresh(call.args), _fresh(dict(call.kwargs))
        if call.test and self._link:
            with self._link.dry():
                value = func(self, *args, **kwargs)
                # A generator does its work when it is read, which must not be after the guard.
                return iter(list(value)) if isinstance(value, Iterator) else value
        return func(self, *args, **kwargs)

    def render(self, template: str, /, **variables: Any) -> str:
        """Render a `salt://` template, or else the given text, for this device."""
        variables = {**self.template_variables(), **variables}
        if template.startswith("salt://"):
            return self.templates.render_file(self.templates.find(template), variables)
        return self.templates.render(template, variables, config=True)

    def template_variables(self) -> dict[str, Any]:
        return {
            **super().template_variables(),
            "opts": Options(self, self),
            "grains": self.grains,
            "pillar": self.pillar,
        }

    def fetch_grains(self) -> dict[str, Any]:
        """Log in and read the grains that only the device knows."""
        from sproxy.connections.drivers.facts import device_grains

        return device_grains(self.link)

    def custom_grains(self) -> dict[str, Any]:
        """What the functions in `_grains` say about this device."""
        if not self.loader.names("grains"):
            return {}
        from sproxy.plugins.grains import collect

        return collect(self)


def _fresh(value: Any) -> Any:
    if type(value) is dict:
        return {key: _fresh(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_fresh(item) for item in value)
    return copy.copy(value) if type(value) is set else value
