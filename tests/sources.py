"""Real sources of data for tests: a GPG key, git repositories, and a small NetBox."""

import contextlib
import json
import subprocess
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlencode, urlsplit

from tests.conftest import program


class Key:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.gpg("--passphrase", "", "--quick-generate-key", "pillar", "future-default")

    def gpg(self, *words, text=""):
        command = [program("gpg"), "--homedir", self.folder, "--batch", *words]
        return subprocess.run(
            command, input=text, capture_output=True, text=True, check=True
        ).stdout

    def encrypt(self, text):
        return self.gpg("--armor", "--encrypt", "--recipient", "pillar", text=text)

    def yaml(self, text):
        return json.dumps(self.encrypt(text))


@contextlib.contextmanager
def new_key():
    with tempfile.TemporaryDirectory() as folder:  # the path of the agent's socket must be short
        try:
            yield Key(folder)
        finally:
            subprocess.run(["gpgconf", "--homedir", folder, "--kill", "all"], check=False)


class Repository:
    def __init__(self, folder):
        self.folder, self.url = folder, f"file://{folder}"
        folder.mkdir()
        self.git("init", "--initial-branch=master")

    def git(self, *words):
        identity = ("-c", "user.name=test", "-c", "user.email=test@example.com")
        command = [program("git"), "-C", self.folder, *identity, *words]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    def commit(self, files, branch="master"):
        self.git("checkout", "-B", branch)
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text)
        self.git("add", "--all")
        self.git("commit", "--message", "change")
        return self


_SITE = {"id": 5, "name": "AMS1", "slug": "ams1", "url": "http://netbox.example.com/api/5/"}
_ASSIGNED = {"assigned_object_type": "dcim.interface", "assigned_object": {}, "device_id": 1}
LISTS = {
    "dcim/devices": [
        {"id": n, "name": name, "site": _SITE, "platform": {"id": 3}}
        | {"primary_ip": {"address": f"192.0.2.{n}/24"}}
        for n, name in enumerate(("control", "peer", "twin", "twin"), 1)
    ],
    "dcim/sites": [_SITE | {"asn": 64500}, {"id": 6, "name": "FRA1", "slug": "fra1"}],
    "dcim/platforms": [{"id": 3, "napalm_driver": "eos"}],
    "dcim/interfaces": [
        {"id": n, "name": f"Et{n}", "device": {"id": 1}, "device_id": 1}
        | {"connected_endpoints": [{"device": {"id": 2}}] if n == 1 else None}
        for n in (1, 2, 3)
    ],
    "ipam/ip-addresses": [
        {"id": 8, "address": "198.51.100.1/31", "assigned_object_id": 2, **_ASSIGNED}
    ],
    "ipam/prefixes": [
        {"id": n, "prefix": f"203.0.113.{n * 8}/29", "site": _SITE, "site_id": 5} for n in (1, 2, 3)
    ],
}


class _NetBox(BaseHTTPRequestHandler):
    """Pages have two records. As in NetBox, a filter that is not known is ignored."""

    def do_GET(self):
        self.server.requests.append(self.path)
        url = urlsplit(self.path)
        _, app, name, *number = [*url.path.strip("/").split("/"), "", ""][:4]
        query, found = parse_qs(url.query), LISTS.get(f"{app}/{name}", [])
        for key in query.keys() & {key for record in found for key in record}:
            found = [record for record in found if str(record.get(key)) in query[key]]
        start = int(query.get("offset", [0])[0])
        link = f"{self.server.url}{url.path}?{urlencode(query | {'offset': start + 2}, doseq=True)}"
        body = {"count": len(found), "results": found[start : start + 2]}
        body["next"] = link if start + 2 < len(found) else None
        if number and number[0]:
            body = next(record for record in found if str(record["id"]) == number[0])
        self.send_response(200 if self.headers["Authorization"] == "Token abc123" else 403)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *args):
        pass


@contextlib.contextmanager
def small_netbox():
    with ThreadingHTTPServer(("127.0.0.1", 0), _NetBox) as server:
        server.url, server.requests = f"http://127.0.0.1:{server.server_port}", []
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()
