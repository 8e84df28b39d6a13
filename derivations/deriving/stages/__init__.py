"""The stages that every derivation goes through, for a typed objective and a standard one alike."""
