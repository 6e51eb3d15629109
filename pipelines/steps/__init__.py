"""One step in each file, as `STEP`. Each is also a Dagster asset."""
