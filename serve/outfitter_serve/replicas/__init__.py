"""What each deployment's replicas hold and do. Nothing here knows of Ray."""
