"""Linux, and the network systems whose command line is its shell."""

from sproxy.platforms.definition import Changes, Names, Platform, Terminal

PLATFORM = Platform(
    "linux",
    Names(device_types=".*(?:linux|sonic|apic)", napalm=("sonic",)),
    terminal=Terminal(unix_shell=True),
    changes=Changes(offers={"preview": "computed, with `config_command`"}),
)
