"""The registered forecasters, one to a file."""
