"""The solver under test, in this process or another."""
