"""Where it goes. Each module holds one `Placement` in `POLICY`."""
