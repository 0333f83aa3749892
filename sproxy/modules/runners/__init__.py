"""The built-in runner functions, which have no device."""
