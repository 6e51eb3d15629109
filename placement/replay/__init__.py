"""The event-driven replay of a trace on a set of hosts."""
