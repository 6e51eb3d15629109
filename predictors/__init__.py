"""Models that predict usage, arrivals and performance, and the bundle that carries them."""
