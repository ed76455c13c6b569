"""Running a fit: one file for each method, with the diagnosis and the result that they share."""
