"""The kinds of problem: how each is drawn, and how an answer to it is judged."""
