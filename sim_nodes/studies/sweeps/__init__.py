"""One scenario over many values."""
