"""Shape-checked expressions, what is known of their signs, and the rules that rewrite them."""
