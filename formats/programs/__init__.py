"""The data files of Stan and JAGS programs, and posteriordb's layout."""
