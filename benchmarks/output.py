"""The suite `output`: what `human` and `--where` add to a run, and how they grow with the rows."""

import statistics
import subprocess
import time
from resource import RUSAGE_CHILDREN, getrusage

from benchmarks.environments import BIN
from sproxy import Client
from sproxy.core.results import Result, Status
from sproxy.lab.process import lab_folder
from sproxy.output import Style, outputter
from sproxy.output.query import Query, Selecting, Where

WHERE = "is_up and description"
FLAGS = {
    "nested": ["--out", "nested"],
    "human": ["--out", "human"],
    "--where": ["--out", "human", "--where", WHERE, "--sort", "interface"],
}


def _cpu_of(command):
    before = getrusage(RUSAGE_CHILDREN)
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    after = getrusage(RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def _results(rows):
    for device in range(rows // 500):
        ports = {
            f"Gi{n // 48}/{n % 48}": {
                "is_up": n % 3 > 0, "is_enabled": True, "description": f"desk {device}-{n}",
                "speed": 1000.0, "mtu": 1500,
            }
            for n in range(500)
        }  # fmt: skip
        yield Result(f"sw{device}", Status.OK, {"out": ports, "result": True, "comment": ""})


def _cpu_to_print(rows, query):
    results = list(_results(rows))
    formatter = outputter("human")(Style(function="net.interfaces", width=120))
    if query:
        formatter = Selecting(formatter, query)
    started = time.process_time()
    text = "".join(map(formatter.add, results)) + formatter.end()
    seconds = time.process_time() - started
    if f"{rows:,} rows" not in text[-100:]:
        raise SystemExit(f"{rows} rows gave {text[-100:]!r}")
    return seconds


def output(runs):
    with lab_folder(1000) as folder:
        command = [BIN / "sproxy", "-c", folder, "*", "net.interfaces"]
        _cpu_of(command)  # the first run records the host keys
        rounds = [{name: _cpu_of(command + FLAGS[name]) for name in FLAGS} for _ in range(runs)]
    cpu = {name: statistics.median(each[name] for each in rounds) for name in FLAGS}
    print("| `net.interfaces` on 1,000 devices | CPU |\n|---|---|")
    print("".join(f"| {name} | {seconds:.2f} s |\n" for name, seconds in cpu.items()))
    with Client(devices={"sw": {"driver": "ios"}}) as client:
        where = Where(WHERE, client.context().templates.sandbox("jinja_env", config=False))
    print("| CPU to print | 50,000 rows | 500,000 rows |\n|---|---|---|")
    for name, query in ("human", None), ("--where", Query(where, sort=["interface"])):
        few, many = (_cpu_to_print(rows, query) for rows in (50_000, 500_000))
        print(f"| {name} | {few:.2f} s | {many:.2f} s |")
        yield f"{name} on 1,000 devices, times nested's CPU", cpu[name] / cpu["nested"], "<=", 1.1
        yield f"{name}, a row of 500,000, times one of 50,000", many / few / 10, "<=", 1.3
    print()
