"""From draws to a verdict. docs/verdicts.md gives the rules."""
