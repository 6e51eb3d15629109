"""How much it gets. Each module holds one `Sizing` in `POLICY`."""
