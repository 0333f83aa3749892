"""Salt's loader reads each file here as a runner."""
