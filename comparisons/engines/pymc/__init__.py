"""The PyMC engine: NUTS or PyMC's own steps on a model's declaration, and Metropolis on its collapsed one."""
