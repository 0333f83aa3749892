"""Reading what users write: the config folder, YAML, settings, secrets and arguments."""
