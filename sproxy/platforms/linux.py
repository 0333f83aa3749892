"""Linux, and the network systems whose command line is its shell."""

from sproxy.platforms.definition import Names, Platform, Terminal

PLATFORM = Platform(
    "linux",
    Names(device_types=".*(?:linux|sonic|apic)", napalm=("sonic",)),
    terminal=Terminal(unix_shell=True),
)
