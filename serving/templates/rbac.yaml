# All that the extender needs: to read pods and nodes.
apiVersion: v1
kind: ServiceAccount
metadata: {name: slackwater, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: slackwater}
rules:
  - apiGroups: [""]
    resources: [pods, nodes]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: slackwater}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: slackwater}
subjects:
  - {kind: ServiceAccount, name: slackwater, namespace: kube-system}
