"""The online feature store: its table, the updates that events make, and the features read."""
