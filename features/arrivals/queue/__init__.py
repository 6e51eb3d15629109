"""The queue as the online state knows it: who waits, who runs, and how long others have waited."""
