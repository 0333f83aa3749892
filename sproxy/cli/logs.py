"""Logging for the command line: no record leaves without passing the job's secret mask."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from sproxy.cli.options import Request
from sproxy.cli.streams import Messages, opened
from sproxy.output.text import clean_block
from sproxy.platforms.sanitize import sanitized_message

#: These log errors about healthy devices, and faults that the results already give.
_LIBRARIES = frozenset(
    {"asyncio", "asyncssh", "jnpr", "napalm", "ncclient", "netmiko", "nornir", "paramiko", "py",
     "pyeapi", "requests", "urllib3"}
)  # fmt: skip
_SILENT = logging.CRITICAL + 1
_Destination = tuple[int, logging.Formatter, Callable[[str], None]]


def _threshold(name: str) -> int:
    if name == "quiet":
        return _SILENT
    finer = {"profile": logging.INFO, "trace": 5, "garbage": 1, "all": 1}
    return finer.get(name) or int(getattr(logging, name.upper()))


def _from_library(record: logging.LogRecord) -> bool:
    return record.name.partition(".")[0] in _LIBRARIES


class Logs(logging.Handler):
    """Formats each record, masks the whole text, and sends it wherever it is wanted."""

    def __init__(self, destinations: list[_Destination]) -> None:
        super().__init__()
        self._destinations = destinations
        #: Replaced as soon as there is a context, which is before any secret is used.
        self.mask: Callable[[str], str] = str
        #: The same for text that is stored, which is masked even with --show-secrets.
        self.hide: Callable[[str], str] = str
        self.show_secrets = False

    def shown(self, text: str) -> str:
        """A message as the caller may see it."""
        return self.mask(text) if self.show_secrets else sanitized_message(self.mask(text))

    def stored(self, text: str) -> str:
        return sanitized_message(self.hide(text))

    def emit(self, record: logging.LogRecord) -> None:
        for threshold, formatter, write in self._destinations:
            if record.levelno < threshold or (threshold > logging.DEBUG and _from_library(record)):
                continue
            try:
                text = formatter.format(record)
            except Exception:  # logging's own report would print the arguments, unmasked
                text = f"{record.name}: malformed log message {record.msg!r}"
            write(self.shown(text))


class _Brief(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        if getattr(record, "progress", False):
            return f"{record.name}: {record.message}"
        return f"{record.name}: {record.levelname.lower()}: {record.message}"


@contextmanager
def logging_for(request: Request, messages: Messages) -> Iterator[Logs]:
    """Send records to standard error and the log file for as long as the block runs."""
    with ExitStack() as stack:
        destinations: list[_Destination] = [(_threshold(request.log_level), _Brief(), messages.say)]
        if request.log_file:
            file = stack.enter_context(opened(request.log_file, append=True, mode=0o600))
            stack.callback(messages.tell_problem, file)
            destinations.append(
                (
                    _threshold(request.log_file_level or request.log_level),
                    logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"),
                    lambda text: file.write(clean_block(text) + "\n"),
                )
            )
        lowest = min(threshold for threshold, _, _ in destinations)
        levels = {"": lowest} | dict.fromkeys(_LIBRARIES if lowest > logging.DEBUG else (), _SILENT)
        for name, level in levels.items():
            logger = logging.getLogger(name)
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(level)
        logs = Logs(destinations)
        logging.root.addHandler(logs)
        stack.callback(logging.root.removeHandler, logs)
        logging.captureWarnings(True)
        stack.callback(logging.captureWarnings, False)
        yield logs
