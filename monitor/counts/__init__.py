"""Histograms, curves and intervals: arithmetic on counts, with no notion of how labels come."""
