"""Times whole processes, and reads the ARP tables that they print."""

import contextlib
import json
import os
import re
import statistics
import subprocess
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Timing:
    seconds: float
    cpu: float
    megabytes: float
    output: str


def tree_megabytes(pid):
    """The proportional set size of a process and its descendants: shared pages count once."""
    total = 0.0
    with contextlib.suppress(OSError, TypeError):
        total += int(re.search(r"Pss: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text())[1])
        total /= 1024
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            total += sum(map(tree_megabytes, children.read_text().split()))
    return total


def once(command, descriptors=None):
    command = [str(word) for word in command]
    if descriptors:
        command = ["sh", "-c", f'ulimit -n {descriptors}; exec "$@"', "sh", *command]
    peak, done = [0.0], threading.Event()
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        began = time.perf_counter()
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=out, stderr=err)

        def watch():
            while not done.wait(0.25):
                peak.append(tree_megabytes(process.pid))

        threading.Thread(target=watch).start()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        done.set()
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            err.seek(0)
            raise SystemExit(f"{command} exited with {process.returncode}:\n{err.read()[-2000:]}")
        out.seek(0)
        return Timing(seconds, usage.ru_utime + usage.ru_stime, max(peak), out.read())


def medians(commands, runs, descriptors=None):
    """Take turns, so that a slow spell of the machine falls on every command alike."""
    rounds = [
        {name: once(command, descriptors) for name, command in commands.items()}
        for _ in range(runs)
    ]
    return {
        name: Timing(
            statistics.median(taken[name].seconds for taken in rounds),
            statistics.median(taken[name].cpu for taken in rounds),
            max(taken[name].megabytes for taken in rounds),
            rounds[-1][name].output,
        )
        for name in commands
    }


def arp_tables(output):
    """Each device's addresses and MAC addresses, from parsed or raw tables."""
    tables = {}
    for name, value in json.JSONDecoder().raw_decode(output)[0].items():
        if isinstance(value, str):
            rows = re.findall(r"Internet +(\S+) +\S+ +(\S+)", value)
        else:
            entries = value["out"] if isinstance(value, dict) else value
            rows = [(entry["ip"], entry["mac"]) for entry in entries]
        tables[name] = sorted((ip, re.sub("[.:]", "", mac).lower()) for ip, mac in rows)
    return tables


def report(title, timings, base):
    """Print a table. Returns each median as a multiple of the median of `base`."""
    print(f"| {title} | Median | Against {base} | CPU | Peak memory |\n|---|---|---|---|---|")
    ratios = {name: timing.seconds / timings[base].seconds for name, timing in timings.items()}
    for name, timing in timings.items():
        memory = f"{timing.megabytes:.0f} MB" if timing.megabytes else "too brief"
        cells = f"{timing.seconds:.2f} s", f"{ratios[name]:.2f}", f"{timing.cpu:.2f} s", memory
        print(f"| {name} | {' | '.join(cells)} |")
    print(flush=True)
    return ratios
