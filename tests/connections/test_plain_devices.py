"""Small devices that share no code with the lab, each with its own idea of a terminal."""

import contextlib
import re
import socket
import threading

import paramiko
import pytest

from sproxy import Client, DeviceError

ARP = (
    "Protocol  Address          Age (min)  Hardware Addr   Type   Interface\n"
    "Internet  192.0.2.1               5   0200.0000.0001  ARPA   Vlan20"
)
REPLIES = {
    "show arp | exclude Incomplete": ARP,
    "show version": "Version 1\n\n  uptime is 1 day",
    "show clock": "noon",
    "show nothing": "",
}
ERROR = "% Invalid input detected at '^' marker."
STYLES = {
    "on_receipt": {},
    "after_newline": {"echo": "line"},
    "stripped_echo": {"echo": "stripped"},
    "only_newline": {"echo": "newline"},
    "never": {"echo": "never"},
    "never_gap": {"echo": "never", "prompt": "\nr1#"},
    "gap": {"prompt": "\nr1#"},
    "blank_is_error": {"blank": ERROR},
    "blank_is_error_stripped": {"blank": ERROR, "echo": "stripped"},
    "blank_is_error_never": {"blank": ERROR, "echo": "never"},
    "error_quotes_never": {"echo": "never", "unknown": "% Unknown command: show what"},
    "spaces_are_error": {"spaces": ERROR},
    "setup_is_error": {"setup": ERROR},
    "bare_lf": {"newline": "\n"},
    "bare_cr": {"newline": "\r"},
    "lf_cr": {"newline": "\n\r"},
    "cr_cr_lf": {"newline": "\r\r\n"},
    "trailing_space": {"prompt": "r1# "},
    "trailing_space_never": {"prompt": "r1# ", "echo": "never"},
    "command_per_packet": {"echo": "line", "packets": True},
    "command_per_packet_newline": {"echo": "newline", "packets": True},
}


class Server(paramiko.ServerInterface):
    def check_auth_password(self, username, password):
        return paramiko.AUTH_SUCCESSFUL

    def check_channel_request(self, kind, chanid):
        return paramiko.OPEN_SUCCEEDED

    def check_channel_pty_request(self, *args):
        return True

    check_channel_shell_request = check_channel_pty_request


def converse(channel, echo="key", newline="\r\n", prompt="r1#", packets=False, **odd):
    def send(text):
        channel.sendall(text.replace("\n", newline))

    def answer(line):
        command = line.strip()
        send({"line": line + "\n", "stripped": command + "\n", "never": ""}.get(echo, "\n"))
        if not command:
            reply = odd.get("spaces" if line and "spaces" in odd else "blank", "")
        elif command.startswith(("terminal ", "term ")) and "\n" not in command:
            reply = odd.get("setup", "")
        else:
            reply = REPLIES.get(command, odd.get("unknown", ERROR))
        send((reply and reply + "\n") + prompt)

    send("Welcome\n" + prompt)
    line = ""
    while data := channel.recv(1024).decode().replace("\0", ""):
        if packets:
            answer(data.rstrip("\r\n"))
            continue
        for piece in re.findall(r"\r\n|[\r\n]|[^\r\n]+", data):
            if piece[0] in "\r\n":
                answer(line)
                line = ""
            else:
                line += piece
                send(piece if echo == "key" else "")


@contextlib.contextmanager
def device(style, server=Server):
    """Give the port of a server that takes one connection."""

    def serve():
        with (
            contextlib.suppress(OSError, EOFError),
            paramiko.Transport(listener.accept()[0]) as ssh,
        ):
            ssh.add_server_key(paramiko.ECDSAKey.generate())
            ssh.start_server(server=server())
            converse(ssh.accept(30), **style)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield listener.getsockname()[1]


def read_all(ctx):
    replies = {command: ctx.netmiko.send_command(command).strip("\n") for command in REPLIES}
    with pytest.raises(DeviceError, match="rejected"):
        ctx.netmiko.send_command("show what")
    return replies


@pytest.mark.parametrize(
    "platform",
    [{"driver": "ios"}, {"device_type": "dell_force10", "global_cmd_verify": False}],
    ids=["tuned", "netmiko"],
)
def test_every_style_gives_the_same_replies(platform, monkeypatch):
    for module in ("shell", "prober"):  # these devices are never slow
        monkeypatch.setattr(f"sproxy.connections.terminal.{module}.DOUBT", 1.5)
    login = {"host": "127.0.0.1", "username": "me", "password": "sesame", **platform}
    with contextlib.ExitStack() as stack:
        roster = {
            name: login | {"port": stack.enter_context(device(style))}
            for name, style in STYLES.items()
        }
        job = stack.enter_context(Client(devices=roster, timeout=40)).run("*", read_all)
    assert {name: r.error or r.value for name, r in job.items() if r.value != REPLIES} == {}


@pytest.mark.parametrize("request_kind", ["pty", "shell"])
def test_a_refused_terminal_or_shell_fails_the_device(request_kind):
    server = type(
        "Refusing", (Server,), {f"check_channel_{request_kind}_request": lambda *_: False}
    )
    with device({}, server) as port:
        entry = {"driver": "ios", "host": "127.0.0.1", "port": port, "password": "sesame"}
        result = Client(devices={"r1": entry | {"username": "me"}}).run("r1", "net.arp")["r1"]
    assert result.status == "failed"
    assert "refused to open a shell" in result.error


@pytest.mark.parametrize(("second", "says"), [("Code: ", "asks 'Code:'"), ("Pass: ", "refused")])
def test_a_second_question_never_gets_the_password(second, says):
    answers = []

    class Asking(paramiko.ServerInterface):
        def get_allowed_auths(self, username):
            return "keyboard-interactive"

        def check_auth_interactive(self, username, submethods):
            return paramiko.InteractiveQuery("", "", ("Pass: ", False))

        def check_auth_interactive_response(self, responses):
            answers.extend(responses)
            return paramiko.InteractiveQuery("", "", (second, False))

    def serve():
        ssh = paramiko.Transport(listener.accept()[0])
        ssh.add_server_key(paramiko.ECDSAKey.generate())
        ssh.start_server(threading.Event(), Asking())

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        entry = {"proxytype": "ssh", "host": "127.0.0.1", "port": listener.getsockname()[1]}
        result = Client(devices={"h": entry | {"password": "sesame"}}).run("h", "test.ping")["h"]
    assert (result.status, answers) == ("auth_failed", ["sesame"]) and says in result.error


@pytest.mark.parametrize("password", ["wrong", "me"])
def test_telnet_types_a_refused_password_once(password):
    passwords = []

    def serve():
        with contextlib.suppress(OSError), listener.accept()[0] as peer:
            while True:
                peer.sendall(b"\r\nUsername: ")
                while peer.recv(99).isspace():
                    pass
                peer.sendall(b"\r\nPassword: ")
                passwords.extend(peer.recv(99).split())
                peer.sendall(b"\r\n% Authentication failed\r\n")

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        entry = {"device_type": "cisco_ios_telnet", "host": "127.0.0.1", "username": "me"}
        entry |= {"port": listener.getsockname()[1], "password": password}
        with Client(devices={"d": entry}) as client:
            assert client.run("d", "test.ping")["d"].status == "auth_failed"
    assert passwords == [password.encode()]


def test_ssh_strict_refuses_an_unknown_key(network):
    lab, client = network(1, proxy={"optional_args": {"ssh_strict": True}})
    assert "ssh_strict" in client.run("*", "test.ping")["router1"].error
    assert lab.record.logins == 0
    with Client(devices=lab.roster()) as trusting:
        assert trusting.run("*", "test.ping").ok
    assert client.run("*", "test.ping").ok
