"""Loops that drive an engine from files."""
