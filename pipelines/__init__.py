"""Steps that join computation to the warehouse, as Python calls and Dagster assets."""
