"""How any process finds a running server and talks to it, without importing it."""
