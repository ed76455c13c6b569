"""Samplers as plain functions: a user's, another library's, and ours in the same form."""
