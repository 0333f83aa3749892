"""Access lists from data that names no vendor, in the format of Salt's `netacl`."""
