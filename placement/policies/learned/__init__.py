"""The network of the learned policy, what it sees, and its shipped weights."""
