"""What each kind of node means, once the open questions of shape have their answers."""
