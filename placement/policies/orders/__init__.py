"""Who goes next. Each module holds one `Order` in `POLICY`."""
