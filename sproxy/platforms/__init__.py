"""What sproxy knows about each network operating system: one file for each."""
