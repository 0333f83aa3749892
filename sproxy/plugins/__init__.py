"""Finding, importing and calling functions: the built-in ones, and users' own."""
