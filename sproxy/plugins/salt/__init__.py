"""Runs Salt-style code with no Salt: its injected globals, its hooks and its imports."""

#: The names under which Salt's templates find the functions.
TEMPLATE_NAMES = ("salt", "__salt__")
