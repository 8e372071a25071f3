"""The journal of events and catalogue edits."""
