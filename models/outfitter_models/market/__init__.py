"""What is selling on a given morning, and what is bought together."""
