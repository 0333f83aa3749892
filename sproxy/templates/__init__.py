"""Finding and rendering Jinja templates, in a sandbox."""
