"""What customers did, from the transactions and events tables."""
