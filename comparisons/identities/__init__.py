"""Judging draws of any PyMC model by local identities of its density. docs/own-model.md gives the method."""
