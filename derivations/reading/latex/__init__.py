"""Mathematics as people write it in LaTeX: found in a document, parsed, and given a meaning."""
