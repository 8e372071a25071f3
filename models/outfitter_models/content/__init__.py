"""One vector for each article, and what can be read from it alone."""
