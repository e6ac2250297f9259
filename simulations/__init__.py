"""Seeded worlds with known truths. Tests run a few of each, and benchmarks many."""
