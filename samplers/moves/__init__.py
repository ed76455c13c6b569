"""Exact moves between modes, which one-site Gibbs seldom leaves under sparse priors."""
