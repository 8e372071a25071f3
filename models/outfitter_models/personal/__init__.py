"""What a customer will buy next, and who will buy an article."""
