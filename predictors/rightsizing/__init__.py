"""Requests and limits from usage, beside the rules of KRR and Kubernetes' VPA."""
