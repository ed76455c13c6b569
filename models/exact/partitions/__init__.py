"""Exact sums over the ways to deal a few items out to the topics."""
