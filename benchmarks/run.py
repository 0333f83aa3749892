"""Measures sproxy against its rivals and its targets. docs/performance.md gives the method."""

import argparse
import contextlib
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

import yaml

from benchmarks import changes
from benchmarks.chart import draw
from benchmarks.distributed import celery
from benchmarks.environments import BIN, ROOT, compile_sproxy, programs
from benchmarks.masking import masking
from benchmarks.measure import arp_tables, medians, once, report
from benchmarks.output import output
from benchmarks.resident import megabytes_by_jobs, server
from sproxy.lab.process import lab_folder

LATENCY, SLOW_LATENCY = 0.02, 0.4
CONTENDERS = ROOT / "benchmarks/contenders"
NORNIR = "Nornir + NAPALM"
SCRAPLI = "scrapli (raw text)"
FLOOR = "asyncssh alone (raw text)"


@contextlib.contextmanager
def network(count, latency=LATENCY, **options):
    """A lab in its own process, with its devices also listed for the rivals."""
    with lab_folder(count, latency=latency, **options) as folder:
        roster = yaml.load((folder / "roster").read_text(), yaml.CSafeLoader)
        shared = yaml.safe_load((folder / "sproxy.yaml").read_text()).get("proxy", {})
        devices = {name: shared | entry for name, entry in roster.items()}
        (folder / "devices.json").write_text(json.dumps(devices))
        yield folder


def sproxy(folder, *flags):
    return [BIN / "sproxy", "-c", folder, "*", "net.arp", "--out", "json", *flags]


def rival(script, folder, *arguments):
    python = programs("rivals") / "python"
    return [python, "-W", "ignore", CONTENDERS / script, folder / "devices.json", *arguments]


def fastest(name, commands):
    """Run each command once, and give the fastest. One that fails with its settings is out."""
    seconds = {}
    for settings, command in commands.items():
        try:
            seconds[settings] = once(command).seconds
        except SystemExit as failure:
            print(f"{name} fails with {settings}: {str(failure).splitlines()[-1]}")
    if not seconds:
        raise SystemExit(f"{name} fails with all settings")
    best = min(seconds, key=seconds.get)
    tried = "; ".join(f"{settings}: {taken:.2f} s" for settings, taken in seconds.items())
    print(f"{name} is fastest with {best} ({tried}).\n")
    return commands[best]


def at_worker_counts(script, folder, count, *more):
    counts = sorted({min(workers, count) for workers in (25, 50, 100, 200, 400)})
    return {
        ", ".join([f"{workers} workers", *more]): rival(script, folder, workers, *more)
        for workers in counts
    }


def best_nornir(folder, count):
    return fastest("Nornir", at_worker_counts("nornir_napalm_arp.py", folder, count))


def best_scrapli(folder, count):
    commands = at_worker_counts("scrapli_arp.py", folder, count, "ssh2")
    if count <= 50 and shutil.which("ssh"):  # it starts a process for each device
        commands |= at_worker_counts("scrapli_arp.py", folder, count, "bin")
    return fastest("scrapli", commands)


def salt_sproxy(folder):
    salt = folder / "salt"
    salt.mkdir()
    devices = json.loads((folder / "devices.json").read_text())
    for entry in devices.values():
        entry["optional_args"] = {"port": entry.pop("port")}
    (salt / "roster").write_text(json.dumps(devices))
    master = {"root_dir": str(salt), "roster": "file", "roster_file": str(salt / "roster")}
    master |= {"proxy": {"proxytype": "napalm"}, "interface": "127.0.0.1"}
    master |= {"enable_fqdns_grains": False, "metadata_server_grains": False}
    for name in ("master", "proxy"):
        (salt / name).write_text(json.dumps(master))
    return [programs("salt") / "salt-sproxy", "-c", salt, "*", "net.arp", "--out=json", "--static"]


def agree(timings, count):
    first, *others = (arp_tables(timing.output) for timing in timings.values())
    if len(first) != count or not all(first.values()) or any(other != first for other in others):
        raise SystemExit(f"the answers of {', '.join(timings)} differ")


def few(runs):
    return rivals(runs, {1: 1, 50: None})


def fleet(runs):
    return rivals(2 * runs + 1, {1000: 3})  # this one is near its target, and machines are noisy


def rivals(runs, targets):
    for count, wanted in targets.items():
        with network(count) as folder:
            commands = {
                "sproxy": sproxy(folder),
                NORNIR: best_nornir(folder, count),
                SCRAPLI: best_scrapli(folder, count),
                FLOOR: rival("floor_arp.py", folder, 100),
            }
            if count <= 50:  # a process for each device: 1,000 would take many minutes
                commands["salt-sproxy"] = salt_sproxy(folder)
            timings = medians(commands, runs)
        agree(timings, count)
        ratios = report(f"net.arp on {count:,}", timings, "sproxy")
        if count == 1:
            yield "cold on 1, times the time of scrapli", 1 / ratios[SCRAPLI], "<=", 1.3
        if count == 1000:
            yield "cold on 1,000, times the time of asyncssh alone", 1 / ratios[FLOOR], "<=", 1.1
            draw(ROOT / "docs/performance.svg", "net.arp on 1,000 devices, in seconds", timings)
        if wanted:
            yield f"cold on {count:,}, times faster than Nornir", ratios[NORNIR], ">=", wanted


def slow(runs):
    with network(1000, latency=SLOW_LATENCY) as folder:
        windows = {
            f"--concurrency {size}": sproxy(folder, "--concurrency", size)
            for size in (200, 400, 600, 800, 1000)
        }
        once(sproxy(folder))  # records the host keys
        commands = {"the best window": fastest("sproxy", windows), "the default": sproxy(folder)}
        timings = medians(commands, 2 * runs + 1)
    agree(timings, 1000)
    ratio = report("net.arp on 1,000 that take 400 ms", timings, "the best window")["the default"]
    yield "the default on slow devices, times the time of the best window", ratio, "<=", 1.1


def scale(runs):
    with network(1000) as small, network(10_000) as large:
        commands = {"1,000": sproxy(small), "10,000": sproxy(large)}
        timings = medians(commands, runs, descriptors=1024)
    agree({"10,000": timings["10,000"]}, 10_000)
    ratios = report("net.arp under ulimit -n 1024", timings, "1,000")
    yield "10,000 devices, times the time of 1,000", ratios["10,000"], "<=", 11
    yield "10,000 devices, MB", timings["10,000"].megabytes, "<=", 300


def history(runs):
    with network(1000) as folder:
        off = ["env", "SPROXY_JOB_HISTORY=false", *sproxy(folder)]
        timings = medians({"not recorded": off, "recorded": sproxy(folder)}, 3 * runs)
    agree(timings, 1000)
    ratios = report("net.arp on 1,000", timings, "not recorded")
    yield "recording the job, times the time without", ratios["recorded"], "<=", 1.05


def preview(runs):
    target = r"G@role:edge and not G@site:s7 and ( E@r\d*5 or r1* )"
    with tempfile.TemporaryDirectory() as scratch:
        commands = {}
        for count in (10_000, 100_000):
            folder = Path(scratch, str(count))
            folder.mkdir()
            (folder / "sproxy.yaml").write_text("proxy: {username: netops}\n")
            entries = (
                f"r{n}:\n  driver: ios\n  host: r{n}.example.com\n  grains:\n"
                f"    role: {('edge', 'core')[n % 2]}\n    site: s{n % 50}\n"
                for n in range(count)
            )
            (folder / "roster").write_text("".join(entries))
            commands[f"{count:,}"] = [
                BIN / "sproxy",
                "-c",
                folder,
                "-C",
                target,
                "--preview-target",
            ]
        timings = medians(commands, runs)
    ratios = report("--preview-target", timings, "10,000")
    yield "preview of 10,000, seconds", timings["10,000"].seconds, "<=", 1.5
    yield "preview of 100,000, times that", ratios["100,000"], "<=", 11


def reply(runs):
    with network(
        3, faults=["big_reply=0.01:router1", "big_reply=20:router2", "big_reply=80:router3"]
    ) as folder:
        commands = {
            size: [BIN / "sproxy", "-c", folder, name, "net.cli", "show tech-support", "--out=json"]
            for name, size in (("router1", "10 kB"), ("router2", "20 MB"), ("router3", "80 MB"))
        }
        timings = medians(commands, runs)
    report("One reply", timings, "10 kB")
    empty, small, large = (timing.seconds for timing in timings.values())
    yield "4 times the reply, times the added time", (large - empty) / (small - empty), "<=", 5


def warm(runs):
    for count, wanted in ((1, 5), (500, 10)):
        with network(count) as folder, server(folder):
            commands = {
                "sproxy --warm": sproxy(folder, "--warm"),
                "sproxy": sproxy(folder),
                NORNIR: best_nornir(folder, count),
            }
            once(commands["sproxy --warm"])
            timings = medians(commands, runs)
        agree(timings, count)
        ratio = report(f"A repeat net.arp on {count:,}", timings, "sproxy --warm")[NORNIR]
        yield f"warm on {count:,}, times faster than Nornir", ratio, ">=", wanted


def resident(runs):
    with network(50) as folder, server(folder) as (process, post):
        names = list(json.loads((folder / "devices.json").read_text()))

        def job(number):
            post({"tgt": names[number % len(names)], "fun": "net.arp"})

        # The first jobs fill the pool and the list of recent jobs.
        found = megabytes_by_jobs(process, job, 50, (600, 1600, 2600))
    print("| API jobs, from 50 clients | Server's memory |\n|---|---|")
    print("".join(f"| {jobs:,} | {size:.0f} MB |\n" for jobs, size in found.items()))
    yield "memory after 2,000 more jobs, times before", found[2600] / found[600], "<=", 1.1


SUITES = {
    suite.__name__: suite
    for suite in (
        few,
        fleet,
        slow,
        scale,
        history,
        masking,
        preview,
        reply,
        warm,
        resident,
        celery,
        *changes.SUITES,
        output,
    )
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"of {', '.join(SUITES)}; all by default")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    if unknown := set(options.suites) - set(SUITES):
        parser.error(f"no such suite: {', '.join(unknown)}")
    compile_sproxy()
    with tempfile.TemporaryDirectory() as home:
        for name, users in {
            "rivals": {"few", "fleet", "warm", "typing", "drift"},
            "salt": {"few"},
        }.items():
            if users & set(options.suites or SUITES):
                programs(name)
        os.environ["HOME"] = home  # no SSH config, keys or caches of the user's
        targets = [row for name in options.suites or SUITES for row in SUITES[name](options.runs)]
    missed = 0
    print("| Target | Measured | Wanted | |\n|---|---|---|---|")
    for label, value, sign, wanted in targets:
        met = value >= wanted if sign == ">=" else value <= wanted
        missed += not met
        print(f"| {label} | {value:.2f} | {sign} {wanted} | {'met' if met else 'MISSED'} |")
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main())
