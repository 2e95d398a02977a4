"""Configuration, errors, tables, compilation and small vectors."""
