"""Running the properties, and shrinking and explaining what fails."""
