"""What can be said: expressions, their sizes, and propositions about them."""
