"""What an arm is to do: its tool, the solids, and the goal."""
