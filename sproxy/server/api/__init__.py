"""The REST API. Only `listener`, `app`, `gate` and `schemas` need the `server` extra."""
