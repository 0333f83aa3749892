"""Reading NetBox, for its roster, its external pillar and the `netbox` module."""
