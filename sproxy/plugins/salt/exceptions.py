"""`salt.exceptions`. Raising one fails the device with just its message."""

from __future__ import annotations

from typing import Any

from sproxy.core.errors import DeviceError


class SaltException(DeviceError):
    def __init__(self, message: object = "", info: Any = None, **details: Any) -> None:
        super().__init__(f"{message} ({info})" if info else str(message) or type(self).__name__)
        self.message = self.strerror = self.error = str(message)
        self.info = info
        vars(self).update(details)


class CommandExecutionError(SaltException): ...


class CommandNotFoundError(SaltException): ...


class SaltInvocationError(SaltException, TypeError): ...


class ArgumentValueError(CommandExecutionError): ...


class CheckError(CommandExecutionError): ...


class MinionError(SaltException): ...


class NotImplemented(SaltException): ...


class SaltClientError(SaltException): ...


class SaltConfigurationError(SaltException): ...


class SaltRenderError(SaltException): ...


class SaltRunnerError(SaltException): ...


class SaltSystemExit(SaltException): ...


class TimeoutError(SaltException): ...
