"""From syntax to expressions: shapes are inferred, and names get their meanings."""
