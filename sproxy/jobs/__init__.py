"""Running a function on many devices: selection, rollout, execution, events and history."""
