"""The reactor: events select SLS files, which start jobs."""
