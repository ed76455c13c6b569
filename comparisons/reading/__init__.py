"""From another program's draws to the model's own variables."""
