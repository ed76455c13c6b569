"""From fitted topics to what people read: aligned estimates, intervals and the explorer's numbers."""
