"""What readers share: finding a table in a file, and reading its numbers and times."""
