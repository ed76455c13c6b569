"""What the models are built from: the table of counts, priors, distributions and shared base classes."""
