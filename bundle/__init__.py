"""The exported format and the client that loads it. Nothing here trains a model."""
