"""Steps as LaTeX, Markdown, HTML, PDF and terminal text."""
