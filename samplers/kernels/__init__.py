"""Compiled parts: random variates, vectors, what the topic samplers share, and the fast paths."""
