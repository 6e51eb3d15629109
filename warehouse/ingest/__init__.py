"""From a source to the input tables of a trace."""
