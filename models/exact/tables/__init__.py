"""Exact LDA by a dynamic programme over tables of topic counts."""
