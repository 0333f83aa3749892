"""Usage: DEVICES.json WORKERS. asyncssh alone: no host-key check, terminal set-up or parsing."""

import asyncio
import json
import sys
from pathlib import Path

import asyncssh

OPTIONS = {"known_hosts": None, "client_keys": None, "config": None, "x509_trusted_certs": None}
OPTIONS |= {"kex_algs": ["curve25519-sha256"], "encryption_algs": ["aes128-gcm@openssh.com"]}


async def arp(device, slots):
    login = {key: device[key] for key in ("host", "port", "username", "password")}
    async with slots, asyncssh.connect(**login, **OPTIONS, preferred_auth="password") as ssh:
        writer, reader, _ = await ssh.open_session(term_type="vt100")
        await reader.readuntil("#")
        writer.write("show arp | exclude Incomplete\n")
        return await reader.readuntil("#")


async def main():
    devices = json.loads(Path(sys.argv[1]).read_text())
    slots = asyncio.Semaphore(int(sys.argv[2]))
    replies = await asyncio.gather(*(arp(device, slots) for device in devices.values()))
    json.dump(dict(zip(devices, replies, strict=True)), sys.stdout)


asyncio.run(main())
