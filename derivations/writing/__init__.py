"""From steps to LaTeX, Markdown, HTML, terminal text and NumPy code."""
