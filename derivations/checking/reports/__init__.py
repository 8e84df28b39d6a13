"""A report's data, and one module for each way to show it."""
