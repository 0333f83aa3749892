"""Read HashiCorp Vault's key-value engine, with the settings that Salt uses for it."""

from __future__ import annotations

import http.client
import json
import os
import ssl
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

from sproxy.config.sdb import NoSuchSecret
from sproxy.core.data import lookup
from sproxy.core.errors import ConfigError

TIMEOUT = 10
MAX_REPLY = 32 * 1024 * 1024


class Vault:
    """One server. Each secret is read once, and a server that is down is tried once.

    Redirects are not followed, so the token goes only where the config says.
    """

    def __init__(
        self,
        options: Mapping[str, Any],
        locate: Callable[[object], Path],
        on_secret: Callable[[str], None],
    ) -> None:
        def option(key: str, variable: str) -> Any:
            return lookup(options, f"server:{key}", options.get(key, os.environ.get(variable)))

        try:
            self._url = urlsplit(str(option("url", "VAULT_ADDR") or ""))
        except ValueError:
            self._url = urlsplit("")
        if self._url.scheme not in ("http", "https") or not self._url.hostname:
            raise ConfigError("set 'vault: {url: https://...}' in the config, or VAULT_ADDR")
        verify = option("verify", "VAULT_CACERT")
        self._ca = locate(verify) if isinstance(verify, str) and verify != "default" else None
        self._verify = verify is not False
        self._timeout = options.get("timeout", TIMEOUT)
        namespace = option("namespace", "VAULT_NAMESPACE")
        self._headers = {"X-Vault-Namespace": str(namespace)} if namespace else {}
        self._options = options
        self._on_secret = on_secret
        self._broken = ""
        self._mounts: dict[str, bool] = {}  # whether each known mount is version 2
        self._secrets: dict[str, Any] = {}

    def get(self, reference: str) -> Any:
        """Give one field, named as `mount/path/field` or `mount/path?field`."""
        path, _, key = reference.strip("/").rpartition("?" if "?" in reference else "/")
        if not path or not key:
            raise ConfigError("must name a mount, a secret and a field: secret/routers/password")
        if "X-Vault-Token" not in self._headers:
            token = self._login()
            self._on_secret(token)
            self._headers["X-Vault-Token"] = token
        if path not in self._secrets:
            self._secrets[path] = self._read(path)
        if key not in self._secrets[path]:
            raise NoSuchSecret(f"Vault's secret {path} has no field {key!r}")
        return self._secrets[path][key]

    def _login(self) -> str:
        auth = {key: lookup(self._options, f"auth:{key}") for key in ("role_id", "secret_id")}
        method = lookup(self._options, "auth:method", "token")
        if method == "approle":
            mount = lookup(self._options, "auth:approle_mount", "approle")
            status, reply = self._request(f"auth/{mount}/login", auth)
            token = lookup(reply, "auth:client_token")
            if not token:
                self._broken = f"Vault refused the AppRole login ({status}); check both ids"
                raise ConfigError(self._broken)
        elif method == "token":
            token = lookup(self._options, "auth:token") or os.environ.get("VAULT_TOKEN")
            if not token:
                raise ConfigError("set 'vault: {auth: {token: ...}}' in the config, or VAULT_TOKEN")
        else:
            raise ConfigError(
                f"Vault's auth method {method!r} is not supported; use token or approle"
            )
        return str(token).strip()

    def _read(self, path: str) -> Mapping[str, Any]:
        mount = next((name for name in self._mounts if f"{path}/".startswith(name)), None)
        if mount is None:
            reply = self._checked(f"sys/internal/ui/mounts/{path}", path)
            mount = str(lookup(reply, "data:path", ""))
            self._mounts[mount] = lookup(reply, "data:options:version") == "2"
        if self._mounts[mount]:
            inner = path[len(mount) :]
            status, reply = self._request(f"{mount}data/{inner}")
            # `data/` is a folder if there is such a secret. Otherwise this is the API's own path.
            is_absent = status in (403, 404) and not lookup(reply, "data:metadata")
            if is_absent and inner.startswith("data/"):
                status, reply = self._request(path)
            fields = lookup(_accepted(status, reply, path), "data:data")
        else:
            fields = lookup(self._checked(path, path), "data")
        return fields if isinstance(fields, dict) else {}

    def _checked(self, endpoint: str, path: str) -> Any:
        return _accepted(*self._request(endpoint), path)

    def _request(self, endpoint: str, body: Any = None) -> tuple[int, Any]:
        if self._broken:
            raise ConfigError(self._broken)
        address = self._url.netloc.rpartition("@")[2]
        try:
            connection = self._connection(address)
            try:
                connection.request(
                    "POST" if body else "GET",
                    f"{self._url.path.rstrip('/')}/v1/{quote(endpoint)}",
                    json.dumps(body) if body else None,
                    self._headers,
                )
                response = connection.getresponse()
                status, data = response.status, response.read(MAX_REPLY)
            finally:
                connection.close()
        except (OSError, http.client.HTTPException) as exc:
            self._broken = f"cannot reach Vault at {address}: {exc}"
            raise ConfigError(self._broken) from None
        except (ValueError, TypeError):  # the message would quote the header
            raise ConfigError("Vault's token, namespace or timeout is malformed") from None
        try:
            return status, json.loads(data)
        except ValueError:
            return status, None

    def _connection(self, address: str) -> http.client.HTTPConnection:
        if self._url.scheme == "http":
            return http.client.HTTPConnection(address, timeout=self._timeout)
        context = ssl.create_default_context(cafile=self._ca)
        if not self._verify:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        return http.client.HTTPSConnection(address, timeout=self._timeout, context=context)


def _accepted(status: int, reply: Any, path: str) -> Any:
    if status == 404:
        raise NoSuchSecret(f"Vault has no secret at {path}")
    if status in (401, 403):
        raise ConfigError(f"Vault denied {path} ({status}); check the token, policy and mount")
    if status != 200 or not isinstance(reply, dict):
        cause = lookup(reply, "errors:0", "check that the url is Vault's active node")
        raise ConfigError(f"Vault gave no secret (HTTP {status}): {cause}")
    return reply
