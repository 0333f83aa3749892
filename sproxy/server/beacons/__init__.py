"""Beacons: sources of events that the server polls."""
