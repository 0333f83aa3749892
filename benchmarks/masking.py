"""What masking costs, in CPU time: beside a whole job's, and as a reply grows."""

import json
import time

from benchmarks.environments import BIN
from benchmarks.measure import medians
from sproxy import Client
from sproxy.core.results import Result, Status
from sproxy.jobs.redaction import sealed
from sproxy.lab.process import lab_folder
from sproxy.platforms.sanitize import sanitized, sanitized_message

#: Each is repeated to make a reply. All but the first would slow a careless pattern down.
PIECES = {
    "a config": "interface Gi1\n description uplink\n no shutdown\nusername u secret 5 $1$a$b\n",
    "one line of keywords": "password key ",
    "one line of SNMP words": "snmp-server user u authentication ntp server ",
    "one line of quotes": "key \"a 'b `c \\",
    "one word": "key.",
    "continued lines": "password=\\\n",
    "unended sections": "/snmp community -----BEGIN PRIVATE KEY----- policy-options {\n",
    "blank space": " " * 999 + "key\n",
}


def cpu(work, runs):
    """The least CPU time of some runs, as other processes can only add to it."""
    times = []
    for _ in range(runs):
        began = time.process_time()
        work()
        times.append(time.process_time() - began)
    return min(times)


def share(folder, function, runs):
    """The time to seal a job's results, all masking included, over the job's time without it."""
    command = [BIN / "sproxy", "-c", folder, "*", function, "--out", "json"]
    job = medians({function: command}, runs)[function]
    results = [Result(name, Status.OK, value) for name, value in json.loads(job.output).items()]
    secrets = Client(folder).context().secrets
    spent = cpu(lambda: [sealed(secrets, result) for result in results], runs)
    print(f"{function} on {len(results):,}: masking takes {spent:.3f} s of {job.cpu:.2f} s\n")
    return spent / (job.cpu - spent)


def growth(piece, runs):
    """How many times longer ten times the text takes."""
    small, large = (piece * (size // len(piece)) for size in (100_000, 1_000_000))
    times = [cpu(lambda t=t: (sanitized(t), sanitized_message(t)), runs) for t in (small, large)]
    return times[1] / times[0]


def masking(runs):
    with lab_folder(1000) as folder:
        for function in ("net.arp", "net.config"):
            cost = 100 * share(folder, function, runs)
            yield f"masking {function} on 1,000, % of CPU time", cost, "<=", 5
    for name, piece in PIECES.items():
        yield f"masking 1 MB of {name}, times 100 kB", growth(piece, runs), "<=", 15
