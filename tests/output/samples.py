from sproxy.core.results import Result, Status
from sproxy.output import Style, outputter

DIFF = "+ntp server 192.0.2.1\n-ntp server 192.0.2.9\n interface Vlan20\n+ description users"
HOSTILE = (
    "</pre></details></summary></title><script>window.pwned=1</script>",
    '"><img src=x onerror="window.pwned=1">',
    "]]></failure><testcase name='forged'/>&x; &#0; <!--",
    "```\n# heading\n````\n~~~\n[link](x) ![image](x) @all #1 | a |",
    "` `` <b>bold</b> `",
    "x\n/merge\n>>>\n[[ATTACHMENT|secrets.txt]]",
    "\x00\x08\x1b[2J\x7f\x85\u202e\ufffe\uffff\udc80\r\n\U0001f600",
)


def render(name, results, **style):
    formatter = outputter(name)(
        Style(**{"function": "net.x", "jid": "20260102030405000000"} | style)
    )
    return "".join(map(formatter.add, results)) + formatter.end()


def ok(name, value=True):
    return Result(name, Status.OK, value, duration=0.25)


def change(name, diff=DIFF):
    return ok(name, {"result": True, "comment": "", "already_configured": not diff, "diff": diff})


def down(name, host="192.0.2.1"):
    error = f"cannot connect to {host}:22: connection refused; check the address of {name}"
    return Result(name, Status.UNREACHABLE, error=error)


def states(name, *outcomes):
    """Each outcome is (ID, result, comment, changes)."""
    value = {
        f"netconfig_|-{key}_|-{place}_|-managed": {
            "__id__": key, "name": key, "__run_num__": place, "duration": 1500.0,
            "result": result, "comment": comment, "changes": changes,
        }
        for place, (key, result, comment, changes) in enumerate(outcomes)
    }  # fmt: skip
    if any(outcome[1] is False for outcome in outcomes):
        return Result(name, Status.FAILED, value, "a state failed")
    return ok(name, value)


def checks(name, *outcomes):
    """Each outcome is (name, wanted, found)."""
    found = [
        {"name": key, "result": wanted == got, "wanted": wanted, "found": got, "comment": ""}
        for key, wanted, got in outcomes
    ]
    passed = all(check["result"] for check in found)
    value = {"result": passed, "comment": "" if passed else "a check failed", "checks": found}
    return ok(name, value) if passed else Result(name, Status.FAILED, value, "a check failed")


def hostile():
    """Each text in every place that a device or a user can fill."""
    for text in HOSTILE:
        yield ok(f"a{text}", {text: text})
        yield ok(f"b{text}", [{text: text}])
        yield change(f"c{text}", f"+{text}\n{text}")
        yield Result(f"d{text}", Status.FAILED, {"out": text}, text)
        yield states(f"e{text}", (text, False, text, {text: text}))
        yield checks(f"f{text}", (text, text, 1))
        yield Result(text, Status.SKIPPED, error=text)


def fleet():
    """1,000 devices, of which 40 are not ok and 300 change."""
    for n in range(1000):
        name = f"{('ams', 'fra', 'lon', 'par')[n % 4]}-sw{n:03}"
        if n % 100 < 3:
            yield down(name, f"198.51.100.{n // 4}")
        elif n % 100 == 3:
            yield checks(name, ("bgp 203.0.113.1", "Established", "Idle"), ("ntp", True, True))
        elif n % 100 < 33:
            yield change(name)
        elif n < 44:
            yield change(name, f"[edit system]\n-  host-name old;\n+  host-name {name};")
        else:
            arp = [{"interface": "Vlan20", "ip": f"192.0.2.{i}", "age": n} for i in range(5)]
            yield ok(name, {"result": True, "comment": "", "out": arp})


def lldp(links):
    """What each end reports of links given as (device, port, device, port)."""
    tables = {}
    for one, port, other, other_port in links:
        for here, near, there, far in (
            (one, port, other, other_port),
            (other, other_port, one, port),
        ):
            entry = {"remote_system_name": f"{there}.example.com", "remote_port": far}
            tables.setdefault(here, {}).setdefault(near, []).append(entry)
    return [ok(name, {"out": table, "result": True}) for name, table in tables.items()]


def campus():
    """The links of 200 devices: two cores, nine pairs below them, and 20 switches on each pair."""
    yield from (("core1", f"Hu{n}", "core2", f"Hu{n}") for n in (1, 2))
    for block in range(1, 10):
        for up, side in enumerate("ab", start=1):
            dist = f"dist{block}{side}"
            yield from ((f"core{n}", f"Te{block}/{up}", dist, f"Te0/{n}") for n in (1, 2))
            yield from ((dist, f"Gi1/{n}", f"sw{block}-{n}", f"Gi0/{up}") for n in range(1, 21))
