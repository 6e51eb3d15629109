# For kube-scheduler --config. Keep your own clientConnection and profiles, if you have any.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection:
  kubeconfig: /etc/kubernetes/scheduler.conf
extenders:
  - urlPrefix: {{ (url ~ "/v1/extender") | tojson }}
    filterVerb: filter
    prioritizeVerb: prioritize
    # The policy's node gains 200 points: more than the scheduler's scores for resources can
    # differ by, and less than a PreferNoSchedule taint costs.
    weight: 2
    nodeCacheCapable: true
    # If the service is down or slow, pods are scheduled without it.
    ignorable: true
    httpTimeout: 200ms
