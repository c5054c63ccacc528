"""Classic control and the small domains, in NumPy. Each class runs a single env and a batch."""
