"""Contacts between a tool and a scene, and their forces."""
