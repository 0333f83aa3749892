"""Run functions on network devices through sproxy, with no proxy minions."""

# Salt imports every runner for every command, and offers each public name as a function.
import typing as _typing


def execute(
    tgt: _typing.Any,
    salt_function: _typing.Any = None,
    tgt_type: str = "glob",
    roster: _typing.Any = None,
    **kwargs: _typing.Any,
) -> _typing.Any:
    """Run a function on the devices that a target selects, and return {device: value}.

    The function's positional arguments go in `args`. Keywords such as timeout, batch_size,
    failhard, preview_target and events steer the job; all others go to the function.

    CLI Example:

    .. code-block:: bash

        salt-run proxy.execute 'router*' net.arp
        salt-run proxy.execute role:edge net.cli tgt_type=grain args='["show version"]'
    """
    from sproxy.hosts.salt import host, job

    named = {"tgt": tgt, "salt_function": salt_function, "tgt_type": tgt_type, "roster": roster}
    return job.execute(host.capture(globals()), "proxy.execute", named, kwargs)


def execute_devices(minions: _typing.Any, salt_function: str, **kwargs: _typing.Any) -> _typing.Any:
    """Run a function on a list of devices. It takes the keywords of proxy.execute.

    A device that is in no roster is reached through the `proxy:` in its pillar.

    CLI Example:

    .. code-block:: bash

        salt-run proxy.execute_devices '[router1, router2]' net.arp
    """
    from sproxy.hosts.salt import host, job

    named = {"minions": minions, "salt_function": salt_function}
    return job.execute(host.capture(globals()), "proxy.execute_devices", named, kwargs)


# Salt 3002 refuses to call a function that has annotations.
execute.__annotations__ = execute_devices.__annotations__ = {}
