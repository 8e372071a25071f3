"""What requests pass on their way to a route: keys, limits, bodies and errors."""
