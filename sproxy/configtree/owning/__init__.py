"""Ownership: the commands that make a part of a config exactly what a text says."""
