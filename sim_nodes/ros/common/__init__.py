"""What the nodes and their clients share."""
