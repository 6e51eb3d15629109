"""Resource Central: models of what a new VM or job will do."""
