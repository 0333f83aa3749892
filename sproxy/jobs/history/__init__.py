"""The job history: `recording` writes it, and `reading` reads it."""
