"""Building a release, checking it, putting it live, and reporting on a home."""
