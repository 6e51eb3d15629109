"""A real Kubernetes control plane on loopback. It has no kubelet: pods are bound, but never run.

with control_plane(tmp_path) as kube, kube.controller_manager(), kube.scheduler():
    kube.add_node("n1", cpu=8, memory="32Gi")
    kube.kubectl("apply", "-f", "-", stdin=manifest)
"""

import json
import secrets
import ssl
import subprocess
from contextlib import contextmanager

import httpx
import yaml
from servers.programs import free_port, require, running

CONTROLLERS = "deployment,replicaset,statefulset,daemonset,job,cronjob"


class ControlPlane:
    """`http` is a client of the API server, and `kubeconfig` lets other programs be one."""

    def __init__(self, folder, url, token):
        self.folder, self.url, self.token = folder, url, token
        self.certificate = folder / "certificate.pem"
        self.http = httpx.Client(
            base_url=url,
            headers={"Authorization": f"Bearer {token}"},
            verify=ssl.create_default_context(cafile=self.certificate),
            timeout=60,
            trust_env=False,
        )
        self.kubeconfig = self.kubeconfig_for(token, "kubeconfig")

    def kubeconfig_for(self, token, name):
        cluster = {"server": self.url, "certificate-authority": str(self.certificate)}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        (self.folder / name).write_text(json.dumps(config))
        return self.folder / name

    def ready(self):
        try:
            return self.http.get("/readyz").is_success and self.get("/api/v1/namespaces/default")
        except httpx.HTTPError:
            return False

    def kubectl(self, *arguments, stdin=None):
        """Its output. A failure raises, with what kubectl said."""
        own = [f"--kubeconfig={self.kubeconfig}", f"--cache-dir={self.folder / 'cache'}"]
        command = ["kubectl", *own, *map(str, arguments)]
        done = subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=120)
        if done.returncode:
            raise RuntimeError(done.stderr)
        return done.stdout

    def get(self, path, **parameters):
        return self.http.get(path, params=parameters).raise_for_status().json()

    def create(self, path, body):
        answer = self.http.post(path, json=body)
        if not answer.is_success:
            raise RuntimeError(answer.text)
        return answer.json()

    def add_node(self, name, cpu, memory="1Ti", pods=110, labels=None, **others):
        room = {"cpu": cpu, "memory": memory, "pods": pods} | others
        room = {resource: str(amount) for resource, amount in room.items()}
        labels = {"kubernetes.io/hostname": name} | (labels or {})
        status = {"capacity": room, "allocatable": room}
        self.create(
            "/api/v1/nodes", {"metadata": {"name": name, "labels": labels}, "status": status}
        )

    def add_pod(self, name, requests, namespace="default", metadata=None, **spec):
        requests = {resource: str(amount) for resource, amount in requests.items()}
        container = {"name": "main", "image": "none", "resources": {"requests": requests}}
        pod = {
            "metadata": {"name": name} | (metadata or {}),
            "spec": {"containers": [container]} | spec,
        }
        return self.create(f"/api/v1/namespaces/{namespace}/pods", pod)

    def delete_pods(self, name="", namespace="default"):
        """One pod, or all of a namespace."""
        path = f"/api/v1/namespaces/{namespace}/pods/{name}".rstrip("/")
        self.http.delete(path, params={"gracePeriodSeconds": 0}).raise_for_status()

    def placement(self, namespace="default"):
        """Each pod's node, or None while it has none."""
        pods = self.get(f"/api/v1/namespaces/{namespace}/pods")["items"]
        return {pod["metadata"]["name"]: pod["spec"].get("nodeName") for pod in pods}

    def controller_manager(self, controllers=CONTROLLERS):
        """Makes the pods of Deployments and the like, for the length of a `with` block."""
        require("kube-controller-manager")
        options = [f"--kubeconfig={self.kubeconfig}", f"--controllers={controllers}"]
        command = ["kube-controller-manager", *options, "--leader-elect=false", "--secure-port=0"]
        return running(command, self.folder / "controller-manager.log")

    def scheduler(self, configuration=None):
        """The same for kube-scheduler, with a KubeSchedulerConfiguration as a dict or as YAML."""
        require("kube-scheduler")
        given = yaml.safe_load(configuration) if isinstance(configuration, str) else configuration
        whole = (given or {}) | {
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "leaderElection": {"leaderElect": False},
        }
        connection = whole.get("clientConnection", {})
        whole["clientConnection"] = connection | {"kubeconfig": str(self.kubeconfig)}
        (self.folder / "scheduler.json").write_text(json.dumps(whole))
        command = ["kube-scheduler", "--config", self.folder / "scheduler.json", "--secure-port=0"]
        return running(command, self.folder / "scheduler.log")


@contextmanager
def control_plane(folder):
    """etcd and kube-apiserver, with their files in `folder`. Skips a test if they are missing."""
    require("etcd", "kube-apiserver", "kubectl", "openssl")
    folder.mkdir(parents=True, exist_ok=True)
    certify = (
        "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -days 2"
        " -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out certificate.pem"
    )
    subprocess.run(certify.split(), cwd=folder, check=True, capture_output=True)
    token, port = secrets.token_hex(), free_port()
    (folder / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
    store, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    etcd = f"""etcd --data-dir=etcd --unsafe-no-fsync --initial-cluster=default={peer}
        --listen-client-urls={store} --advertise-client-urls={store}
        --listen-peer-urls={peer} --initial-advertise-peer-urls={peer}"""
    server = f"""kube-apiserver --etcd-servers={store} --secure-port={port}
        --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --endpoint-reconciler-type=none
        --tls-cert-file=certificate.pem --tls-private-key-file=key.pem --cert-dir=.
        --token-auth-file=tokens.csv --authorization-mode=RBAC
        --service-account-key-file=key.pem --service-account-signing-key-file=key.pem
        --service-account-issuer=test --service-cluster-ip-range=10.0.0.0/24
        --disable-admission-plugins=ServiceAccount,TaintNodesByCondition"""
    plane = ControlPlane(folder, f"https://127.0.0.1:{port}", token)
    with (
        plane.http,
        running(etcd.split(), folder / "etcd.log", cwd=folder),
        running(server.split(), folder / "apiserver.log", plane.ready, cwd=folder),
    ):
        yield plane
