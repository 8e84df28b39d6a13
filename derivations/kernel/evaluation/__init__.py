"""Exact values at a point. It shares no rule with the normal form."""
