"""From draws to numbers: the rows compared, their tallies, and their distances from the reference."""
