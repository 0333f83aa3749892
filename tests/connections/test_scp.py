"""napalm.scp_get and scp_put, against OpenSSH's own scp and against devices that misbehave."""

import asyncio
import os
import shlex
import shutil
import tracemalloc

import asyncssh
import pytest

from sproxy import UsageError


class Program(asyncssh.SSHServerSession):
    """Answers an SCP request with the real program, in a folder that stands for the flash."""

    def __init__(self, folder):
        self.folder = folder

    def connection_made(self, channel):
        self.channel = channel

    def exec_requested(self, command):
        self.command = command
        return True

    def session_started(self):
        self.inbox = asyncio.Queue()
        self.task = asyncio.create_task(self.serve())

    def data_received(self, data, datatype):
        self.channel.pause_reading()
        self.inbox.put_nowait(data)

    def connection_lost(self, exc):
        self.inbox.put_nowait(None)

    async def serve(self):
        pipe = asyncio.subprocess.PIPE
        *words, path = shlex.split(self.command)
        paths = sorted(each.name for each in self.folder.glob(path)) if "*" in path else [path]
        process = await asyncio.create_subprocess_exec(
            *words, *paths, cwd=self.folder, stdin=pipe, stdout=pipe
        )

        async def replies():
            while data := await process.stdout.read(65536):
                self.channel.write(data)
            self.channel.exit(0)

        task = asyncio.create_task(replies())
        while (data := await self.inbox.get()) is not None:
            process.stdin.write(data)
            await process.stdin.drain()
            self.channel.resume_reading()
        process.stdin.close()
        await process.wait()
        task.cancel()


class Recital(asyncssh.SSHServerSession):
    """Sends the same bytes whatever is asked."""

    def __init__(self, data):
        self.data = data

    def connection_made(self, channel):
        self.channel = channel

    def exec_requested(self, command):
        return True

    def session_started(self):
        self.channel.write(self.data)
        self.channel.write_eof()


@pytest.fixture
def router(network):
    lab, client = network(1)
    return lab["router1"], lambda name, *args, **kwargs: client.run("*", name, args, kwargs)[
        "router1"
    ]


@pytest.fixture
def real(router, tmp_path):
    if not shutil.which("scp"):
        pytest.skip("OpenSSH's scp is not installed")
    device, run = router
    (flash := tmp_path / "flash").mkdir()
    device.system.ssh_session = lambda: Program(flash)
    return flash, run


def contents(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_a_folder_goes_there_and_back(real, tmp_path):
    flash, run = real
    (tmp_path / "site/deep").mkdir(parents=True)
    for name, data in {"a.txt": b"a", "empty": b"", "deep/b c.bin": os.urandom(400_000)}.items():
        (tmp_path / "site" / name).write_bytes(data)
    os.utime(tmp_path / "site/a.txt", (10**9, 10**9))
    site, both = str(tmp_path / "site"), {"recursive": True, "preserve_times": True}
    assert "recursive=true" in run("napalm.scp_put", site).error
    assert run("napalm.scp_put", site, test=True, **both).ok and not contents(flash)
    assert run("napalm.scp_put", site, auto_add_policy=True, **both).effect == "changed"
    assert run("napalm.scp_get", "site", f"{tmp_path}/back/", test=True).ok
    assert not (tmp_path / "back").exists()
    got = run("napalm.scp_get", "site", f"{tmp_path}/back/", **both)
    assert got.ok and got.effect == "unchanged", got.error
    assert contents(tmp_path / "back/site") == contents(tmp_path / "site")
    assert (tmp_path / "back/site/a.txt").stat().st_mtime == 10**9
    assert run("napalm.scp_put", [f"{site}/a.txt", f"{site}/empty"]).ok
    assert run("napalm.scp_get", "*.txt", f"{tmp_path}/some/").value["out"] == [
        f"{tmp_path}/some/a.txt"
    ]
    assert "No such file" in run("napalm.scp_get", "absent", f"{tmp_path}/some/").error


def test_a_large_file_is_never_in_memory(real, tmp_path):
    flash, run = real
    big = tmp_path / "big.bin"
    big.write_bytes(b"x")
    assert run("napalm.scp_put", str(big)).ok
    os.truncate(big, 48 << 20)
    tracemalloc.start()
    try:
        assert run("napalm.scp_put", str(big)).ok
        assert tracemalloc.get_traced_memory()[1] < 16 << 20
    finally:
        tracemalloc.stop()
    assert (flash / "big.bin").stat().st_size == 48 << 20


@pytest.mark.parametrize(
    ("asked", "sent"),
    [
        ("*", b"C0644 1 ../out\nx\0"),
        ("*.log", b"C0644 1 .profile\nx\0"),
        ("logs", b"D0755 0 logs\nD0755 0 ..\nD0755 0 ..\nC0644 1 out\nx\0E\nE\nE\n"),
        ("logs", b"D0755 0 logs\nC0644 1 ../../out\nx\0E\n"),
        ("*", b"D0755 0 link\nC0644 1 out\nx\0E\n"),
        ("logs", b"D0755 0 d\n" * 100),
        ("a.log", b"C0644 9 a.log\nhalf"),
        ("a.log", b"C0644 999999999999999 a.log\n"),
        ("a.log", b""),
    ],
)
def test_a_device_writes_nothing_that_it_should_not(router, tmp_path, asked, sent):
    device, run = router
    (inside := tmp_path / "outside/inside").mkdir(parents=True)
    (inside / "link").symlink_to(inside.parent)
    device.system.ssh_session = lambda: Recital(sent)
    assert not run("napalm.scp_get", asked, str(inside), recursive=True).ok
    assert not [name for _, _, names in os.walk(inside.parent) for name in names]


def test_the_name_is_the_one_that_was_asked_for(router, tmp_path):
    device, run = router
    device.system.ssh_session = lambda: Recital(b"C0777 1 ../x\na\0C0644 1 more\nb\0")
    assert run("napalm.scp_get", "flash:a.log", f"{tmp_path}/in/").ok
    assert contents(tmp_path / "in") == {"a.log": b"a"} and not (tmp_path / "x").exists()
    assert (tmp_path / "in/a.log").stat().st_mode & 0o777 == 0o600


def test_devices_do_not_share_a_file(network, tmp_path):
    lab, client = network(2)
    for device in lab:
        device.files["flash:a.log"] = device.name.encode()
    assert client.run("*", "napalm.scp_get", ["flash:a.log", f"{tmp_path}/in/"]).ok
    assert contents(tmp_path / "in") == {f"{d.name}/a.log": d.name.encode() for d in lab}
    with pytest.raises(UsageError, match="is one file"):
        client.run("*", "napalm.scp_get", ["flash:a.log", f"{tmp_path}/a.log"])
    for wrong in ({"hostname": "192.0.2.1"}, {"tset": True}):
        with pytest.raises(UsageError):
            client.run("*", "napalm.scp_put", [__file__], wrong)
    assert not client.run("*", "napalm.scp_get", ["a;reload", f"{tmp_path}/in/"]).ok
