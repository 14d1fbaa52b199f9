"""Local stand-ins for hosted services."""
