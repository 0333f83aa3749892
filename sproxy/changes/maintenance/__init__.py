"""Work on a device beyond a change of some lines: files, restarts and restores."""
