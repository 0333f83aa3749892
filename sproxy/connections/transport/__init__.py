"""Getting a session: SSH, HTTPS and sockets, with host keys and login limits."""
