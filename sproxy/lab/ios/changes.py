"""The commands that change a device: configure, copy, write, replace and timed revert."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sproxy.lab.ios import files
from sproxy.lab.ios.grammar import Refusal
from sproxy.lab.ios.text import lines, timestamp
from sproxy.lab.tree import commands_between, missing

if TYPE_CHECKING:
    from sproxy.lab.ios.shell import IosShell
    from sproxy.lab.ios.system import Ios

NOTHING_PENDING = "%No Rollback Confirmed Change pending"
NO_CHANGES = "!No changes were found"
_BACKING_UP = "Rollback Confirmed Change: Backing up current running config to flash:archive-1\n\n"
_REPLACE_WARNING = """This will apply all necessary additions and deletions
to replace the current running configuration with the
contents of the specified configuration file, which is
assumed to be a complete configuration, not a partial
"""


def _check_can_revert(system: Ios) -> None:
    if not system.has_archive:
        raise Refusal("%Please turn config archive on before using Rollback Confirmed Change")
    if system.pending:
        raise Refusal("%Error: a Rollback Confirmed Change is already pending")


def _note(shell: IosShell, *, commit: bool = False) -> None:
    shell.device.record.note("writes", " ".join(shell.words))
    if commit:
        shell.device.record.count("commits")


def configure(shell: IosShell, minutes: str = "") -> str:
    if not minutes:
        return shell.enter_config_mode()
    _check_can_revert(shell.system)
    shell.system.start_timer(int(minutes))
    _note(shell)
    return _BACKING_UP + shell.enter_config_mode()


def configure_from(shell: IosShell) -> str:
    def answer(source: str) -> str:
        if not "terminal".startswith(source):
            raise Refusal('?Must be "terminal"')
        return shell.enter_config_mode()

    return shell.ask("Configuring from terminal, memory, or network [terminal]? ", answer)


def replace(shell: IosShell, path: str, minutes: str = "") -> str:
    system, options = shell.system, shell.words[3:]
    if minutes or "revert" in options:
        _check_can_revert(system)
    text = files.read_text(system, path)

    def proceed(answer: str) -> str:
        if not answer.lower().startswith("y"):
            return ""
        if "end" not in (line.strip() for line in text.splitlines()):
            raise Refusal("The input file is not a valid config file.")
        _note(shell)
        wanted, complaints = system.parse(text)
        failure = f"Failed to apply command:\n{complaints}"
        if complaints and "error" in options:
            return f"{failure}The original configuration has been successfully restored.\n"
        passes = int(bool(missing(wanted, system.running) or missing(system.running, wanted)))
        if minutes:
            system.start_timer(int(minutes))
        shell.device.record.count("commits")
        system.adopt(wanted)
        if complaints:
            return f"{failure}Rollback aborted after 5 passes\n"
        return (
            f"{_BACKING_UP if minutes else ''}Total number of passes: {passes}\nRollback Done\n\n"
        )

    if "force" in options:
        return proceed("yes")
    question = "configuration. Enter Y if you are sure you want to proceed. ? [no]: "
    return _REPLACE_WARNING + shell.ask(question, proceed)


def settle(shell: IosShell, minutes: str = "") -> str:
    """Confirm the pending change, revert it now, or restart its timer."""
    if not shell.system.pending:
        raise Refusal(NOTHING_PENDING)
    _note(shell)
    if minutes:
        shell.system.start_timer(int(minutes))
    elif "confirm" in shell.words:
        shell.system.stop_timer()
    else:
        shell.system.revert()
        return "Rollback Confirmed Change: rolling to:flash:archive-1\n\nRollback Done\n\n"
    return ""


def write(shell: IosShell) -> str:
    shell.system.save()
    return "Building configuration...\n[OK]\n"


def copy(shell: IosShell, source: str, target: str) -> str:
    system, destination = shell.system, files.resolve(target)
    text = files.read_text(system, source)

    def proceed(_: str = "") -> str:
        complaints = ""
        if destination == files.STARTUP:
            system.save(text)
            return "Building configuration...\n[OK]\n"
        if destination == files.RUNNING:
            _note(shell, commit=True)
            try:
                complaints = str(system.load(text, system.running))
            finally:  # a fault may stop it half way, with the lines before that applied
                system.adopt(system.running)
        elif not files.store(system, destination, text.encode(errors="surrogateescape")):
            raise Refusal(f"%Error opening {target} (Permission denied)")
        return f"{complaints}{len(text)} bytes copied in 0.010 secs ({len(text) * 100} bytes/sec)\n"

    if system.running.value("file prompt") == "quiet":
        return proceed()
    return shell.ask(f"Destination filename [{destination.partition(':')[2]}]? ", proceed)


def show_archive(shell: IosShell) -> str:
    archive = shell.system.running.get("archive")
    if not archive or not shell.system.has_archive:
        return " Archive feature not enabled\n"
    return (
        "The maximum archive configurations allowed is 10.\n"
        f"The next archive file will be named {archive.value('path')}-1\n Archive #  Name\n"
    )


def show_timer(shell: IosShell) -> str:
    pending = shell.system.pending
    if pending is None:
        return NOTHING_PENDING + "\n"
    return (
        f"Time configured(or reconfigured): {timestamp(pending.since)}\n"
        f"Timer type: absolute timer\nTimer value: {pending.minutes} min\n"
        f"User: {shell.device.lab.username}\n"
    )


def differences(shell: IosShell, *paths: str) -> str:
    """Like IOS's, it compares text: a line that would be rejected is shown as an addition."""
    system = shell.system
    if len(paths) < 2:
        paths = (files.RUNNING, *paths) if paths else (files.RUNNING, files.STARTUP)
    (old, _), (new, bad) = (system.parse(files.read_text(system, p), faulty=False) for p in paths)
    rows = missing(new, old, "+") + [f"+{line}" for line in bad] + missing(old, new, "-")
    return lines(["!Contextual Config Diffs:", *(rows or [NO_CHANGES]), ""])


def incremental_differences(shell: IosShell, path: str) -> str:
    system = shell.system
    merged = system.running.copy()
    bad = system.load(files.read_text(system, path), merged, faulty=False)
    rows = [*commands_between(system.running, merged), *bad]
    return lines(["!List of Commands:", *rows, "end", *([] if rows else [NO_CHANGES]), ""])


def clear(shell: IosShell, _: str) -> str:
    _note(shell)
    return ""


def reload(shell: IosShell) -> str:
    def proceed(answer: str) -> str:
        if answer.lower() in ("", "y", "yes"):
            shell.device.record.note("writes", "reload")
            shell.device.restart()
        return ""

    def save_first(answer: str) -> str:
        if not answer or not ("yes".startswith(answer.lower()) or "no".startswith(answer.lower())):
            shell.ask(_SAVE_FIRST, save_first)
            return "% Please answer 'yes' or 'no'.\n"
        if answer.lower().startswith("y"):
            shell.system.save()
        return shell.ask("Proceed with reload? [confirm]", proceed)

    if shell.system.running_config() != shell.system.startup_config():
        return "\n" + shell.ask(_SAVE_FIRST, save_first)
    return shell.ask("Proceed with reload? [confirm]", proceed)


_SAVE_FIRST = "System configuration has been modified. Save? [yes/no]: "
_REPLACE = "configure replace <word> [list] [force] [ignorecase]"

COMMANDS = (
    ("configure", configure_from),
    ("configure terminal [revert timer <1-120>]", configure),
    (f"{_REPLACE} [time <1-120>]", replace),
    (f"{_REPLACE} revert trigger error [timer <1-120>]", replace),
    (f"{_REPLACE} revert [trigger] timer <1-120>", replace),
    ("configure confirm", settle),
    ("configure revert now", settle),
    ("configure revert timer <1-120>", settle),
    ("write [memory]", write),
    ("write terminal", files.show_running),
    ("copy <word> <word>", copy),
    ("clear <text>", clear),
    ("reload", reload),
    ("show archive", show_archive),
    ("show archive config rollback timer", show_timer),
    ("show archive config differences [<word>] [<word>]", differences),
    ("show archive config incremental-diffs <word> [ignorecase]", incremental_differences),
)
