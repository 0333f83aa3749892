"""sproxy inside Salt. Every Salt process imports this file, so it imports next to nothing."""

import os


def runner_dirs() -> list[str]:
    """The `salt.loader` entry point, in the one form that every release reads."""
    return [os.path.join(os.path.dirname(__file__), "runners")]
