"""A task's tool and solids, and their contact: the real ones, or a controller's model of them."""
