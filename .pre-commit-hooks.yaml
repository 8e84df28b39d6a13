- id: regress-check
  name: check derivations
  description: Find the wrong line in the mathematics of LaTeX, Markdown and notebooks.
  entry: regress check
  language: python
  files: \.(tex|md|markdown|Rmd|qmd|ipynb)$
