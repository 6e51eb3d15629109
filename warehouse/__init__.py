"""The Parquet record, its DuckDB catalog, and the readers that fill them."""
