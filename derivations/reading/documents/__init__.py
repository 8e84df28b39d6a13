"""Finding the mathematics and the prose in a document."""
