"""Starts real OpenSSH and FRRouting servers on loopback."""

import contextlib
import getpass
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from tests.conftest import program, unavailable

FRR_DAEMONS = Path("/usr/lib/frr")
FRR_PASSWORD = "frr-passw0rd"


def run(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def keygen(path, passphrase="", kind="ed25519"):
    run(program("ssh-keygen"), "-q", "-t", kind, "-N", passphrase, "-f", path)
    return path


def takes_dsa():
    return "ssh-dss" in run(program("ssh"), "-Q", "key")


@contextlib.contextmanager
def serving(command, port, log):
    """Run a server in a process group of its own, from when its port answers."""
    with open(log, "a") as output:
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True
        )
    try:
        for _ in range(600):
            with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                break
            assert process.poll() is None, Path(log).read_text()
            time.sleep(0.05)
        yield
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def sshd_command(folder, port, **options):
    if os.geteuid() == 0:
        os.makedirs("/run/sshd", exist_ok=True)
    options |= {
        "ListenAddress": f"127.0.0.1:{port}",
        "HostKey": keygen(folder / "host_key"),
        "PidFile": "none",
        "UsePAM": "no",
        "PrintMotd": "no",
        "PrintLastLog": "no",
    }
    options.setdefault("MaxStartups", 100)
    config = folder / "sshd_config"
    lines = [*options.items(), ("HostKey", keygen(folder / "other_host_key", kind="ecdsa"))]
    config.write_text("".join(f"{key} {value}\n" for key, value in lines))
    return [program("sshd"), "-D", "-e", "-f", str(config)]


@dataclass
class OpenSSH:
    port: int
    key: Path
    authorized: Path
    log: Path

    @property
    def entry(self):
        where = {"host": "127.0.0.1", "port": self.port}
        return where | {"username": getpass.getuser(), "key_file": str(self.key)}

    @property
    def logins(self):
        return self.log.read_text().count("Accepted publickey")


@contextlib.contextmanager
def openssh(folder, **options):
    """A server that takes one key of the current user, and forwards to loopback only."""
    folder.mkdir()
    server = OpenSSH(free_port(), keygen(folder / "key"), folder / "authorized", folder / "log")
    shutil.copy(f"{server.key}.pub", server.authorized)
    command = sshd_command(
        folder,
        server.port,
        AuthorizedKeysFile=server.authorized,
        StrictModes="no",
        PasswordAuthentication="no",
        KbdInteractiveAuthentication="no",
        PubkeyAcceptedAlgorithms="+ssh-dss" if takes_dsa() else "+ssh-rsa",
        PermitOpen="127.0.0.1:*",
        SetEnv=f"HOME={folder}",
        **options,
    )
    with serving(command, server.port, server.log):
        yield server


# The account and FRR's folders exist only in this process's own mount namespace.
ROUTER = """
set -e
hostname {name}
mount --bind passwd /etc/passwd; mount --bind shadow /etc/shadow; mount --bind group /etc/group
mount --bind etc /etc/frr; mount --bind run /run/frr; mount --bind tmp /var/tmp
for daemon in zebra staticd bgpd; do
    nsenter --net=/run/netns/{netns} {daemons}/$daemon -P 0 &
    until [ -S /run/frr/$daemon.vty ]; do sleep 0.05; done
done
exec "$@"
"""


def _router_files(folder):
    import grp

    for name in ("etc", "run", "tmp", "home"):
        (folder / name).mkdir(parents=True)
        (folder / name).chmod(0o777)
    (folder / "etc/vtysh.conf").write_text("service integrated-vtysh-config\n")
    (folder / "etc/frr.conf").touch()
    os.chown(folder / "etc/frr.conf", 4242, grp.getgrnam("frr").gr_gid)
    account = f"netops:x:4242:{grp.getgrnam('frr').gr_gid}::{folder}/home:/usr/bin/vtysh\n"
    (folder / "passwd").write_text(Path("/etc/passwd").read_text() + account)
    groups = Path("/etc/group").read_text().splitlines()
    groups = [f"{line},netops" if line.startswith("frrvty:") else line for line in groups]
    (folder / "group").write_text("\n".join(groups) + "\n")
    hashed = run(program("openssl"), "passwd", "-6", FRR_PASSWORD).strip()
    (folder / "shadow").write_text(f"netops:{hashed}:20000:0:99999:7:::\n")


@contextlib.contextmanager
def frr_pair():
    """Roster entries for the routers r1 and r2, whose eth0 interfaces are cabled together."""
    if os.geteuid() != 0 or not (FRR_DAEMONS / "zebra").exists():
        unavailable("FRRouting needs to be installed, and root to make network namespaces")
    os.makedirs("/run/frr", exist_ok=True)
    ip = program("ip")
    with contextlib.ExitStack() as stack:
        base = Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        base.chmod(0o755)
        spaces = {name: f"sproxy-{base.name}-{name}" for name in ("r1", "r2")}
        for netns in spaces.values():
            run(ip, "netns", "add", netns)
            stack.callback(run, ip, "netns", "del", netns)
        peer = ["peer", "name", "eth0", "netns", spaces["r2"]]
        run(ip, "-n", spaces["r1"], "link", "add", "eth0", "type", "veth", *peer)
        roster = {}
        for name, netns in spaces.items():
            for port in ("lo", "eth0"):
                run(ip, "-n", netns, "link", "set", port, "up")
            folder, port = base / name, free_port()
            _router_files(folder)
            sshd = sshd_command(
                folder, port, AllowUsers="netops", DisableForwarding="yes", SetEnv="VTYSH_PAGER=cat"
            )
            script = f"cd {folder}" + ROUTER.format(name=name, netns=netns, daemons=FRR_DAEMONS)
            command = ["unshare", "--mount", "--uts", "sh", "-c", script, "router", *sshd]
            stack.enter_context(serving(command, port, folder / "log"))
            login = {"username": "netops", "password": FRR_PASSWORD}
            roster[name] = {"driver": "ios", "host": "127.0.0.1", "port": port, **login}
        yield roster
