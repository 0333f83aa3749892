"""Show commands about the box itself: version, health, time and logs."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

from sproxy.lab import routing, topology
from sproxy.lab.ios.text import lines, timestamp

if TYPE_CHECKING:
    from sproxy.lab.ios.shell import IosShell

_TECH_ROW = "{:010d} " + "0123456789abcdef" * 4 + " 12345\n"


def _product(shell: IosShell) -> str:
    return f"LAB-{shell.device.role.upper()}"


def version(shell: IosShell) -> str:
    device = shell.device
    hours, minutes = divmod(int(time.time() - device.booted) // 60, 60)
    days, hours = divmod(hours, 24)
    parts = {"week": days // 7, "day": days % 7, "hour": hours, "minute": minutes}
    uptime = ", ".join(f"{count} {unit}{'s' * (count != 1)}" for unit, count in parts.items())
    return f"""{shell.system.description}
This device is simulated by the sproxy lab.

ROM: Bootstrap program is LAB

{device.model.hostname} uptime is {uptime}
System returned to ROM by power-on
System image file is "flash:lab-universalk9-mz.bin"

Cisco {_product(shell)} (revision 1.0) processor with 1048576K/65536K bytes of memory.
Processor board ID {device.serial}
{topology.PORTS} Gigabit Ethernet interfaces
256K bytes of non-volatile configuration memory.

Configuration register is 0x2102

"""


def inventory(shell: IosShell) -> str:
    return (
        f'NAME: "Chassis", DESCR: "Simulated {shell.device.role}"\n'
        f"PID: {_product(shell):<18}, VID: V01  , SN: {shell.device.serial}\n\n"
    )


def hosts(shell: IosShell) -> str:
    domain = shell.device.model.domain or "not set"
    return f"Default domain is {domain}\nName/address lookup uses static mappings\n\n"


def clock(_: IosShell) -> str:
    return timestamp(time.time()).replace(" ", ".000 ", 1) + "\n"


def users(shell: IosShell) -> str:
    return (
        "    Line       User       Host(s)              Idle       Location\n"
        f"*  2 vty 0     {shell.device.lab.username:<11}idle                 00:00:00 "
        f"{topology.GATEWAY}\n\n"
    )


def cpu(_: IosShell) -> str:
    return """CPU utilization for five seconds: 4%/0%; one minute: 3%; five minutes: 2%
 PID Runtime(ms)     Invoked      uSecs   5Sec   1Min   5Min TTY Process
   1          12         140         85  0.00%  0.00%  0.00%   0 Chunk Manager
   2        9310       15802        589  4.00%  3.00%  2.00%   0 IP Input
"""


def memory(_: IosShell) -> str:
    return """                Head    Total(b)     Used(b)     Free(b)   Lowest(b)  Largest(b)
Processor   10000000  1073741824   268435456   805306368   800000000   790000000
      I/O   50000000    67108864    16777216    50331648    50000000    49000000
"""


def temperature(_: IosShell) -> str:
    return """System Temperature Value: 34 Degree Celsius
System Temperature State: GREEN
Yellow Threshold : 60 Degree Celsius
Red Threshold    : 75 Degree Celsius
"""


def ntp_associations(shell: IosShell) -> str:
    """Only the lab's own time server answers, and only while there is a path to it."""
    model = shell.device.model
    if not model.ntp_servers and not model.ntp_peers:
        return "%NTP is not enabled.\n"
    rows = ["", "  address         ref clock       st   when   poll reach  delay  offset   disp"]
    for server in dict.fromkeys(model.ntp_servers + model.ntp_peers):
        if (
            server == str(topology.NTP_SERVER)
            and routing.trace(shell.device, topology.NTP_SERVER)[1]
        ):
            rows.append(
                f"*~{server:<15} .GPS.            1     21     64   377  0.812   0.104  1.250"
            )
        else:
            rows.append(
                f" ~{server:<15} .INIT.          16      -     64     0  0.000   0.000 15937."
            )
    legend = " * sys.peer, # selected, + candidate, - outlyer, x falseticker, ~ configured"
    return lines([*rows, legend])


def snmp_chassis(shell: IosShell) -> str:
    return shell.system.running.value("snmp-server chassis-id", shell.device.serial) + "\n"


def logging(shell: IosShell) -> str:
    return f"Syslog logging: enabled\n\nLog Buffer (8192 bytes):\n\n{shell.log_message()}\n"


def tech_support(shell: IosShell) -> str:
    """With the big_reply fault, numbered lines of that many megabytes, so that a loss shows."""
    size = int(shell.device.faults.big_reply * 1_000_000)
    if not size:
        return version(shell) + inventory(shell) + cpu(shell) + memory(shell)
    return "".join(map(_TECH_ROW.format, range(-(-size // len(_TECH_ROW.format(0))))))


def _no_vrfs(_: IosShell) -> str:
    return ""


COMMANDS = (
    ("show version", version),
    ("show inventory", inventory),
    ("show hosts", hosts),
    ("show clock", clock),
    ("show users", users),
    ("show processes cpu [sorted]", cpu),
    ("show memory [statistics]", memory),
    ("show environment [all]", temperature),
    ("show environment temperature [status]", temperature),
    ("show ntp associations", ntp_associations),
    ("show snmp chassis", snmp_chassis),
    ("show logging", logging),
    ("show tech-support", tech_support),
    ("show [ip] vrf [detail]", _no_vrfs),
)
