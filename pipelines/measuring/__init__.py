"""Running the user's commands on this machine, to make a table of measurements."""
