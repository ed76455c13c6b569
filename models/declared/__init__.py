"""Any PyMC model as one of ours: its density, simulation, symmetries and exact answers, from its graph."""
