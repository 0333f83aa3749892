"""The ways to change a device: at its command line, or through its candidate config."""
