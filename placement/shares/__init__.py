"""Fair shares of a cluster: exact ones offline, and what a replay made of them."""
