"""The Python API: each file defines the function `slackwater.<its name>`."""
