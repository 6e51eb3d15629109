"""One page of the report in each file, as `PAGE`."""
