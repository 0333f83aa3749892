"""Runs `sproxy` as a real process that starts at once: a fork of one that has done the imports."""

import contextlib
import gc
import importlib
import json
import os
import pkgutil
import subprocess
import sys

_PACKAGES = ("changes", "configtree", "connections", "jobs", "platforms", "output", "states")
_MODULES = ("napalm", "sproxy.cli.actions", "sproxy.modules.net", "sproxy_runners.local")


class Forks:
    def __init__(self, parent):
        self._parent = parent

    def start(self, words, stdout, stderr):
        """Give the id of the process, which leads a group of its own."""
        request = [list(map(str, words)), dict(os.environ), str(stdout), str(stderr)]
        print(json.dumps(request), file=self._parent.stdin, flush=True)
        return int(self._parent.stdout.readline())

    def wait(self):
        return int(self._parent.stdout.readline())


@contextlib.contextmanager
def forks():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, __file__], text=True, **pipes) as parent:
        try:
            yield Forks(parent)
        finally:
            parent.kill()


def _become_sproxy(words, variables, stdout, stderr):
    from sproxy.cli.main import main

    os.setsid()
    print(os.getpid(), flush=True)
    os.environ.clear()
    os.environ.update(variables)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for descriptor, path in enumerate((stdout, stderr), 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), descriptor)
    sys.argv[1:] = words
    main()


def _serve():
    for package in _PACKAGES:
        found = importlib.import_module(f"sproxy.{package}")
        for module in pkgutil.walk_packages(found.__path__, f"{found.__name__}."):
            importlib.import_module(module.name)
    for name in _MODULES:
        importlib.import_module(name)
    gc.freeze()
    for line in sys.stdin:
        if not (pid := os.fork()):
            try:
                _become_sproxy(*json.loads(line))
            finally:
                os._exit(70)
        print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), flush=True)


if __name__ == "__main__":
    _serve()
