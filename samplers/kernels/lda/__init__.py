"""The fast ways to draw from LDA's exact conditional."""
