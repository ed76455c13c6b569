"""Verdicts at any size: states against their own conditionals. docs/real-size.md gives the reasons."""
