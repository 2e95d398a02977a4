"""Your own parts for sim_nodes. Install them with `pip install examples/my_parts`."""
