"""The kube-scheduler extender: a placement policy, run on the pods and nodes of a live cluster."""
