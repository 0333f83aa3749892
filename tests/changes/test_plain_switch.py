"""A switch that shares no code with the lab: a list of lines, behind `enable`."""

import contextlib
import socket
import threading

import paramiko
import pytest

from sproxy import Client

FIRST = ["version 15.2", "hostname sw", "ntp server 192.0.2.9"]
REFUSED = {
    "ntp bad": "% Invalid input detected at '^' marker.",
    "ip ssh x": "% Please define a domain-name first.",
}


class Switch(paramiko.ServerInterface):
    def __init__(self):
        self.lines, self.typed, self.prompt = list(FIRST), [], "sw>"

    def check_auth_password(self, username, password):
        return paramiko.AUTH_SUCCESSFUL

    def check_channel_request(self, kind, chanid):
        return paramiko.OPEN_SUCCEEDED

    def check_channel_pty_request(self, *args):
        return True

    check_channel_shell_request = check_channel_pty_request

    def answer(self, line):
        modes = {"enable": "Password: ", "up": "sw#", "end": "sw#"}
        modes["configure terminal"] = "sw(config)#"
        self.typed.append(line)
        if line in modes:
            self.prompt = modes[line]
        elif self.prompt + line in ("sw#show running-config", "sw(config)#do show running-config"):
            return "".join(f"{each}\r\n" for each in [*self.lines, "end"])
        elif line in REFUSED:
            return REFUSED[line] + "\r\n"
        elif line.startswith("no "):
            self.lines.remove(line[3:])
        elif "config" in self.prompt and line and not line.startswith("snmp-server user"):
            self.lines.append(line)
        return ""

    def serve(self, listener):
        with contextlib.suppress(OSError, EOFError), paramiko.Transport(listener.accept()[0]) as t:
            t.add_server_key(paramiko.ECDSAKey.generate())
            t.start_server(server=self)
            channel, line = t.accept(30), ""
            channel.sendall(self.prompt)
            while key := channel.recv(1).decode():
                if key == "\n":
                    channel.sendall("\r\n" + self.answer(line.strip("\0\r ")) + self.prompt)
                elif self.prompt != "Password: ":
                    channel.sendall(key)
                line = "" if key == "\n" else line + key


def load(*lines):
    switch = Switch()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=switch.serve, args=[listener], daemon=True).start()
        login = {"driver": "ios", "username": "me", "password": "sesame", "secret": "up"}
        login |= {"host": "127.0.0.1", "port": listener.getsockname()[1]}
        with Client(devices={"sw": login}, timeout=20) as client:
            result = client.run("sw", "net.load_config", kwargs={"text": "\n".join(lines)})["sw"]
    return switch, result


@pytest.mark.parametrize("bad", REFUSED)
def test_the_third_of_four_lines_is_rejected(bad):
    switch, result = load("ntp server 192.0.2.1", "logging host 192.0.2.2", bad, "ip routing")
    assert "line 3" in result.error and REFUSED[bad] in result.error
    assert result.value["outcome"] == "undone" and switch.lines == FIRST
    assert not {"ip routing", "write memory"} & {*switch.typed}


@pytest.mark.parametrize("line", ["snmp-server user u g v3", "ip routing"])
def test_a_change_is_reported_and_saved_even_if_the_config_hides_it(line):
    switch, result = load(line)
    assert result.value["diff"] == f"+{line}" and "write memory" in switch.typed


def test_a_hidden_line_is_left_after_a_failure():
    _, result = load("snmp-server user u g v3", "ntp bad")
    assert (result.value["outcome"], result.value["diff"]) == ("left", "+snmp-server user u g v3")
