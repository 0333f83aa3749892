"""Reading a device's command line: prompts, pagers and where a reply ends."""
