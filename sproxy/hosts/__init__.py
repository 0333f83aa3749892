"""sproxy inside Salt and Nornir."""
