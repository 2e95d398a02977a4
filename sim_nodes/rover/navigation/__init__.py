"""Plan a route over known ground, and follow it."""

from sim_nodes.rover.navigation.navigator import Navigator, NavigatorConfig, goto

__all__ = ["Navigator", "NavigatorConfig", "goto"]
