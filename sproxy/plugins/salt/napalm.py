"""`salt.utils.napalm`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from sproxy.plugins.salt import proxy
from sproxy.plugins.salt.exceptions import SaltInvocationError

if TYPE_CHECKING:
    from sproxy.context import DeviceContext

HAS_NAPALM = True


def proxy_napalm_wrap(func: Callable[..., Any]) -> Callable[..., Any]:
    """Nothing is left to do: every file has its device's `napalm_device` already."""
    return func


def is_proxy(opts: Mapping[str, Any]) -> bool:
    return bool((opts.get("proxy") or {}).get("proxytype") == "napalm")


def is_minion(opts: Mapping[str, Any]) -> bool:
    return False


def is_always_alive(opts: Mapping[str, Any]) -> bool:
    return True


def not_always_alive(opts: Mapping[str, Any]) -> bool:
    return False


def virtual(opts: Mapping[str, Any], virtualname: str, filename: str) -> str | tuple[bool, str]:
    return virtualname if is_proxy(opts) else (False, "it needs a device with proxytype napalm")


def call(napalm_device: object, method: str, *args: Any, **kwargs: Any) -> Any:
    ctx = _device(napalm_device)
    return ctx.loader.built_in("napalm").call(ctx, method, *args, **kwargs)


def get_device(opts: object, salt_obj: object = None) -> Mapping[str, Any]:
    return proxy.napalm_device(_device(opts))


def default_ret(name: str) -> dict[str, Any]:
    return {"name": name, "changes": {}, "result": False, "comment": ""}


def loaded_ret(
    ret: dict[str, Any], loaded: Mapping[str, Any], test: bool, debug: bool, **unused: Any
) -> dict[str, Any]:
    """Turn what `net.load_config` returned into a state's result."""
    diff, comment = loaded.get("diff"), loaded.get("comment") or ""
    changes = {"diff": diff} if diff else {}
    if debug and loaded.get("loaded_config"):
        changes["loaded_config"] = loaded["loaded_config"]
    if not loaded.get("result"):
        ret.update(result=False, comment=comment)
    elif loaded.get("already_configured", True):
        ret.update(result=True, changes={}, comment=comment or "Already configured.")
    elif test:
        ret.update(result=None, comment=f"{comment}\n\nConfiguration diff:\n\n{diff}")
    else:
        ret.update(result=True, changes=changes, comment=f"Configuration changed!\n{comment}")
    return ret


def _device(holder: object) -> DeviceContext:
    ctx: DeviceContext | None = getattr(getattr(holder, "ctx", None), "as_device", None)
    if ctx is None:
        raise SaltInvocationError(
            "salt.utils.napalm reaches only the targeted device: pass napalm_device or __opts__"
        )
    return ctx
