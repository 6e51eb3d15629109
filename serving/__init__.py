"""The HTTP service, and the hooks by which Kubernetes and Slurm call it. It fits no predictor."""
