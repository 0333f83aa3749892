"""Usage: DEVICES.json WORKERS TRANSPORT. scrapli, returning raw text.

The transport is `ssh2`, which is built into scrapli, or `bin`, which runs OpenSSH's client.
"""

import asyncio
import json
import sys
from pathlib import Path

from scrapli import AuthOptions, Cli, TransportBinOptions, TransportSsh2Options

TRANSPORTS = {"ssh2": TransportSsh2Options, "bin": TransportBinOptions}


async def arp(device, slots):
    async with slots:
        session = Cli(
            device["host"],
            port=device["port"],
            definition_file_or_name="cisco_iosxe",
            auth_options=AuthOptions(username=device["username"], password=device["password"]),
            transport_options=TRANSPORTS[sys.argv[3]](),
        )
        async with session:
            return (await session.send_input_async("show arp | exclude Incomplete")).result


async def main():
    devices = json.loads(Path(sys.argv[1]).read_text())
    slots = asyncio.Semaphore(int(sys.argv[2]))
    replies = await asyncio.gather(*(arp(device, slots) for device in devices.values()))
    json.dump(dict(zip(devices, replies, strict=True)), sys.stdout)


asyncio.run(main())
