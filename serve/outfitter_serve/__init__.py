"""The HTTP service: Ray Serve deployments, routes and the console."""
