"""Articles and customers, as the arrays that every model takes."""
