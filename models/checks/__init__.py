"""For each model: the quantities that verdicts compare, and the cases that an audit runs."""
