"""How any sampler is run: its lengths, its seeds, its workers, and the driver of its chains."""
