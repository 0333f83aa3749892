"""sproxy and Nornir, both ways."""
