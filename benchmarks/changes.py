"""The cost of changing devices: typing, previews, drift checks, and configs of real size."""

import contextlib
import itertools
import json
import tempfile
from pathlib import Path

from benchmarks.environments import BIN, ROOT, programs
from benchmarks.measure import medians, once, report
from sproxy.lab import Lab

LATENCY = 0.02
STATES = 20


def large_config(lines):
    """Subinterfaces, ACLs and prefix lists in equal parts, as on a provider's edge."""
    third = lines // 3
    rows = []
    for n in range(1, third // 3 + 1):
        rows += [f"interface Loopback{1000 + n}", f" description customer {n}", " shutdown"]
    for n in range(third):
        if n % 100 == 0:
            rows.append(f"ip access-list extended A{n // 100}")
        rows.append(f" permit tcp any host 192.0.2.{n % 100} eq {1024 + n // 100}")
    for n in range(third):
        rows.append(f"ip prefix-list P{n // 100} seq {n % 100 + 1} permit 203.0.113.{n % 100}/32")
    return "\n".join(rows)


@contextlib.contextmanager
def routers(count, config="", latency=LATENCY):
    """A lab in this process, which is not the one that is timed, and a config folder for it."""
    with Lab(count, latency=latency) as lab, tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for device in lab if config else ():
            device.configure(config, save=True)
        for name in ("roster", "devices.json"):
            (folder / name).write_text(json.dumps(lab.roster()))
        (folder / "sproxy.yaml").write_text(json.dumps({"file_roots": [scratch]}))
        yield lab, folder


def sproxy(folder, *words):
    return [BIN / "sproxy", "-c", folder, "*", *words, "--out", "json"]


def rival(script, folder, *arguments):
    script = ROOT / "benchmarks/contenders" / script
    return [
        programs("rivals") / "python",
        "-W",
        "ignore",
        script,
        folder / "devices.json",
        *arguments,
    ]


def typing(runs):
    """Each run types new lines, so the time of one line is told from two sizes of push."""
    latency, sizes, names = 0.05, (10, 110), itertools.count()
    times = {}
    with routers(1, latency=latency) as (_, folder):
        for tool, size, _ in itertools.product(("sproxy", "netmiko"), sizes, range(runs)):
            name, path = f"P{next(names)}", folder / "lines.cfg"
            rows = (f"ip prefix-list {name} seq {n + 1} permit 192.0.2.{n}/32" for n in range(size))
            path.write_text("\n".join(rows))
            command = sproxy(folder, "net.load_config", path, "save=false")
            if tool == "netmiko":
                command = rival("netmiko_config.py", folder, path)
            times.setdefault((tool, size), []).append(once(command).seconds)
    trips = {
        tool: (min(times[tool, sizes[1]]) - min(times[tool, sizes[0]])) / 100 / latency
        for tool in ("sproxy", "netmiko")
    }
    print("| Typing a line | Round trips |\n|---|---|")
    print("".join(f"| {tool} | {count:.2f} |\n" for tool, count in trips.items()))
    yield "typing a line, round trips", trips["sproxy"], "<=", 1.2


def drift(runs):
    texts = [f"ntp server 198.51.100.{n + 1}" for n in range(STATES)]
    states = {f"s{n}": {"netconfig.managed": [{"template_source": t}]} for n, t in enumerate(texts)}
    with routers(100, large_config(5000)) as (lab, folder):
        (folder / "drift.sls").write_text(json.dumps(states))
        (folder / "texts.json").write_text(json.dumps(texts))
        commands = {
            "sproxy": sproxy(folder, "state.apply", "drift", "--test"),
            "Nornir + hier_config": rival("nornir_drift.py", folder, folder / "texts.json"),
        }
        once(commands["sproxy"])
        reads = next(iter(lab)).record.commands.count("show running-config")
        timings = medians(commands, runs)
    for name, timing in timings.items():
        if timing.output.count(f"198.51.100.{STATES}") < 100:
            raise SystemExit(f"{name} missed the drift")
    ratios = report(f"{STATES} states, --test, on 100 routers of 5,000 lines", timings, "sproxy")
    yield f"config reads for {STATES} states", reads, "<=", 1
    yield "the drift check, seconds of CPU", timings["sproxy"].cpu, "<=", 20
    yield "the drift check, times faster than Nornir", ratios["Nornir + hier_config"], ">=", 1


def large(runs):
    """`once` fails unless every device succeeds."""
    with routers(25, large_config(50_000)) as (_, folder):
        timing = once(sproxy(folder, "net.load_config", "text=ntp server 192.0.2.1"))
    report("One line on 25 routers of 50,000 lines", {"sproxy": timing}, "sproxy")
    yield "one line on 25 routers of 50,000 lines, MB", timing.megabytes, "<=", 400


def acl(runs):
    """The device shows the ACL. The text has it whole, with one entry in a hundred altered."""
    timings = {}
    with routers(1) as (lab, folder):
        (device,) = lab
        first = device.running_config
        for size in (10, 1000, 10_000, 100_000):
            old = [
                f" permit tcp any host 192.0.2.{n % 250} eq {1024 + n // 250}" for n in range(size)
            ]
            new = [row.replace("tcp", "udp") if n % 100 == 5 else row for n, row in enumerate(old)]
            head = "ip access-list extended BIG"
            shown = first.replace("\nend", "\n" + "\n".join([head, *old, "end"]))
            device.replies = dict.fromkeys(("show running-config", "show startup-config"), shown)
            (folder / "acl.cfg").write_text("\n".join([f"no {head}", head, *new]))
            command = sproxy(folder, "net.load_config", folder / "acl.cfg", "--test")
            timings |= medians({f"{size:,}": command}, runs)
    report("Preview of an ACL, by entries", timings, "10")
    empty, _, middle, largest = (timing.cpu for timing in timings.values())
    yield "10 times the ACL, times the added CPU", (largest - empty) / (middle - empty), "<=", 13


def secret(runs):
    with routers(100) as (_, folder):
        lines = {
            "an NTP server": "ntp server 192.0.2.1",
            "a community": "snmp-server community x7q RO",
        }
        timings = {
            name: once(sproxy(folder, "net.load_config", f"text={line}"))
            for name, line in lines.items()
        }
    report("One line on 100 devices", timings, "an NTP server")
    yield "a secret line on 100 devices, MB", timings["a community"].megabytes, "<=", 200


def atomic(runs):
    names, times = itertools.count(1), {}
    with routers(1000) as (_, folder):
        for _, flags in itertools.product(range(runs), ([], ["--atomic"])):
            text = f"text=ntp server 198.51.100.{next(names)}"
            timing = once(sproxy(folder, "net.load_config", text, *flags))
            times.setdefault(" ".join(flags) or "plain", []).append(timing)
    timings = {
        name: sorted(taken, key=lambda t: t.seconds)[runs // 2] for name, taken in times.items()
    }
    ratios = report("One line on 1,000 devices", timings, "plain")
    yield "--atomic, times the plain change", ratios["--atomic"], "<=", 2


SUITES = (typing, drift, large, acl, secret, atomic)
