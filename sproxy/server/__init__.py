"""The optional resident process: warm runs, the REST API, events, beacons and reactors."""
