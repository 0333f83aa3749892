"""What users' programs rely on. A release's line in public.txt never goes, and only ever grows.

After adding a name or an optional argument, run this file with Python to write the list anew.
"""

import argparse
import importlib
import inspect
from pathlib import Path

import sproxy
from sproxy.cli import ctl, options
from sproxy.config.keys import KEYS
from sproxy.server.api import app

LIST = Path(__file__).with_name("public.txt")
MEMBERS = {
    "Client": "__init__ run arun stream apply_plan preview doc close",
    "Context": "call",
    "DeviceContext": "call render",
    "Job": "raise_on_error",
    "Run": "cancel close",
}


def python():
    yield from sproxy.__all__
    yield from (f"Status.{status.name} {status.value}" for status in sproxy.Status)
    yield f"Device({', '.join(sproxy.Device.__match_args__[:5])})"
    for owner, names in MEMBERS.items():
        for name in names.split():
            signature = inspect.signature(getattr(getattr(sproxy, owner), name))
            bare = [p.replace(annotation=p.empty) for p in signature.parameters.values()]
            yield f"{owner}.{name}{inspect.Signature(bare)}"


def flags():
    for _, group in options.GROUPS:
        yield from (option.usage for option in group if not option.refused)


def commands():
    def walk(parser, words):
        yield words
        for action in parser._actions:
            if isinstance(action, argparse._SubParsersAction):
                for name, inner in action.choices.items():
                    yield from walk(inner, f"{words} {name}")
            elif action.dest != "help" and action.help != argparse.SUPPRESS:
                yield f"{words} {' '.join(action.option_strings) or action.dest.upper()}"

    for name, (module, _) in ctl.COMMANDS.items():
        parser = argparse.ArgumentParser()
        importlib.import_module(module).add_arguments(parser)
        yield from walk(parser, name)


def routes():
    described = app.build_app(None, None)._app.openapi()
    for path, methods in described["paths"].items():
        for method, route in methods.items():
            query = [p["name"] for p in route.get("parameters", ()) if p["in"] == "query"]
            yield " ".join([method.upper(), path, *query])
    for name, schema in described["components"]["schemas"].items():
        yield " ".join([name, *schema.get("properties", ())])


def surface():
    loader = sproxy.Client(devices={}).context().loader
    parts = {"python": python(), "sproxy": flags(), "sproxyctl": commands(), "key": KEYS}
    parts["api"] = routes()
    for kind in ("modules", "states", "runners"):
        parts[kind] = [function.usage for function in loader.functions(kind).values()]
    return sorted(f"{part} {line}" for part, lines in parts.items() for line in lines)


def test_the_public_surface_changes_only_on_purpose():
    assert surface() == LIST.read_text().splitlines()


if __name__ == "__main__":
    LIST.write_text("\n".join(surface()) + "\n")
