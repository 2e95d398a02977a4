"""What a rover can do on a slope, and the search for its way in place, time and charge."""
