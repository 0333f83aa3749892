"""Runs Salt-style code with no Salt: its injected globals, its hooks and its imports."""
