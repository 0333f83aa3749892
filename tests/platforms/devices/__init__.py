"""One scripted device for each platform. See `tests/platforms/kit.py`."""
