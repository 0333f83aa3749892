"""NAPALM, netmiko and the vendors' libraries, on our transports."""
