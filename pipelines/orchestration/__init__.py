"""The steps as Dagster assets, checks, jobs and sensors."""
