"""Configs as trees: parsing, diffs, previews and the commands between two. No I/O."""
