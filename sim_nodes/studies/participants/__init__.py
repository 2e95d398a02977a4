"""Studies in which people take part."""
