"""The Python interface. It reads arguments as the command line reads options, and calls the same code."""
