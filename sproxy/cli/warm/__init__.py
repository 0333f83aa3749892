"""`sproxy --warm`: the command runs in a resident worker, on the caller's files and terminal."""
