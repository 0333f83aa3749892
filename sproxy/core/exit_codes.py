"""The exit codes of the commands."""

OK = 0
#: At least one device is not `ok`.
NOT_OK = 1
#: The request or the config is wrong, so no device was contacted.
NOTHING_RUN = 2
#: `--fail-on-change` found a change.
CHANGED = 3
INTERRUPTED = 130
