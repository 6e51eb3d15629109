"""Exact fair shares of a cluster, and the five definitions that the fair orders also use."""
