"""Scenario files: a module for each kind."""
