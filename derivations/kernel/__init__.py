"""All the code that a verdict has to trust."""
