"""What a run found, as data, text and a page."""
