"""Measures: what makes two sequences close, and how to find the pairs that are."""
