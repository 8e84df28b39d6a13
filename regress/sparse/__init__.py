"""SciPy's sparse matrices, centred and weighted without being made dense."""
