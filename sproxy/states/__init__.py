"""The built-in states. `engine` compiles and runs all states."""
