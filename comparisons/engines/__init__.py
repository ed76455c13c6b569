"""Running the two engines that `compare` sets side by side."""
