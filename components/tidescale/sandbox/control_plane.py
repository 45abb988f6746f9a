"""etcd, the API server, the controller manager and the scheduler: their flags, and the wait until they serve."""

import random
import socket
import time
from pathlib import Path

from tidescale.sandbox import audit
from tidescale.sandbox.api import Api, SandboxError
from tidescale.sandbox.credentials import LOOPBACK, Authority, Credential, signing_key
from tidescale.sandbox.processes import Processes

FULL_RIGHTS = ("system:masters",)
ADMISSION_POLICIES = {
    "feature-gates": "MutatingAdmissionPolicy=true",
    "runtime-config": "admissionregistration.k8s.io/v1beta1=true",
}
"""The API server's flags for a DeployGuard."""
AUTOSCALER_PERIOD = "15s"
"""How often each HorizontalPodAutoscaler acts. This is Kubernetes' default."""
_SCALE_TO_ZERO = "HPAScaleToZero=true"  # The default from Kubernetes 1.37.
_OWN_USER = "system:sandbox"
_API_SERVER = "kube-apiserver"
_TIMEOUT = 180
# Sockets in the sandbox's private folder keep other local users out. etcd wants them spelt as host and port, and
# takes that for a relative path, which also keeps them under the system's limit on a socket path's length.
_ETCD = "unix://etcd:0"
_ETCD_PEER = "unix://etcd-peer:0"


class ControlPlane:
    server: str
    api: Api
    """The client for the sandbox's own work, which the audit log leaves out."""

    def __init__(self, programs: Path, processes: Processes, *, controllers: bool) -> None:
        self._programs = programs
        self._processes = processes
        self._controllers = controllers
        self._authority = Authority()
        self._clients: list[Api] = []
        self.ca_file = self._write("ca.crt", self._authority.certificate)
        self.audit_file = self._write("audit.log", b"")
        self._token_key = self._write("tokens.key", signing_key())
        self._serving = self._write_credential("server.pem", self._authority.for_server())

    def start(self) -> None:
        self._start_etcd()
        self._start_api_server_on_a_free_port()
        self._await("/readyz", _API_SERVER)
        # Not sooner: the controller manager waits ten seconds for that and then ends, and a busy machine needs longer.
        if self._controllers:
            self._start_controllers()
        self._await("/api/v1/namespaces/default", _API_SERVER)
        if self._controllers:
            self._await("/api/v1/namespaces/default/serviceaccounts/default", "kube-controller-manager")

    def restart_api_server(self) -> None:
        self._processes.kill(_API_SERVER)
        self._start_api_server()
        self._await("/readyz", _API_SERVER)

    def close(self) -> None:
        for client in self._clients:
            client.close()

    def client(self, user: str) -> Api:
        credential = self._write_credential("client.pem", self._authority.for_user(user, FULL_RIGHTS))
        self._clients.append(Api(self.server, self.ca_file, credential))
        return self._clients[-1]

    def kubeconfig(self, file_name: str, user: str, groups: tuple[str, ...]) -> Path:
        return self._write(file_name, self._authority.kubeconfig(self.server, user, groups).encode())

    def _start_etcd(self) -> None:
        flags = {
            "name": "sandbox",
            "data-dir": "etcd",
            "listen-client-urls": _ETCD,
            "advertise-client-urls": _ETCD,
            "listen-peer-urls": _ETCD_PEER,
            "initial-advertise-peer-urls": _ETCD_PEER,
            "initial-cluster": f"sandbox={_ETCD_PEER}",
            "enable-grpc-gateway": "false",
            "unsafe-no-fsync": "true",
            # A lone member waits out one election before it serves.
            "heartbeat-interval": 50,
            "election-timeout": 250,
        }
        self._processes.start(self._programs / "etcd", flags)

    def _start_api_server_on_a_free_port(self) -> None:
        # Another process can take a port between our look at it and the server's claim.
        for attempts_left in reversed(range(5)):
            self._port = _free_port()
            self.server = f"https://{LOOPBACK}:{self._port}"
            self.api = self.client(_OWN_USER)
            self._start_api_server()
            try:
                self._await("/livez/ping", _API_SERVER)
                return
            except SandboxError as error:
                if not attempts_left or "address already in use" not in str(error):
                    raise
                self._processes.kill(_API_SERVER)

    def _start_api_server(self) -> None:
        # No node controller runs to lift the first one's taint; without controllers no service account is made.
        unwanted_admission = "TaintNodesByCondition" + ("" if self._controllers else ",ServiceAccount")
        unrecorded = ["system:apiserver", "system:kube-controller-manager", "system:kube-scheduler", _OWN_USER]
        flags = {
            "etcd-servers": _ETCD,
            "bind-address": LOOPBACK,
            "advertise-address": LOOPBACK,
            "secure-port": self._port,
            "endpoint-reconciler-type": "none",
            "tls-cert-file": self._serving,
            "tls-private-key-file": self._serving,
            "client-ca-file": self.ca_file,
            "authorization-mode": "RBAC",
            "service-account-issuer": self.server,
            "service-account-key-file": self._token_key,
            "service-account-signing-key-file": self._token_key,
            "service-cluster-ip-range": "198.19.0.0/16",  # Reserved for tests, so it is nobody's real address.
            "allow-privileged": "true",
            "disable-admission-plugins": unwanted_admission,
            **ADMISSION_POLICIES,
            "feature-gates": ",".join(filter(None, [ADMISSION_POLICIES.get("feature-gates"), _SCALE_TO_ZERO])),
            "audit-policy-file": self._write("audit-policy.json", audit.policy(unrecorded).encode()),
            "audit-log-path": self.audit_file,
            "audit-log-mode": "blocking",
            "audit-log-maxsize": 1_000_000,  # In MB: a rotation would lose the reader's place.
            "profiling": "false",
        }
        self._processes.start(self._programs / _API_SERVER, flags)

    def _start_controllers(self) -> None:
        own_flags: dict[str, dict[str, object]] = {
            "kube-controller-manager": {
                # The simulated nodes send no heartbeats, for which that controller would evict their pods.
                "controllers": "*,-node-lifecycle-controller",
                "feature-gates": _SCALE_TO_ZERO,
                "horizontal-pod-autoscaler-sync-period": AUTOSCALER_PERIOD,
                "root-ca-file": self.ca_file,
                "service-account-private-key-file": self._token_key,
                "flex-volume-plugin-dir": "volume-plugins",  # It would make the default one, under /usr.
            },
            "kube-scheduler": {},
        }
        for name, flags in own_flags.items():
            shared = {
                "kubeconfig": self.kubeconfig(f"{name}.kubeconfig", f"system:{name}", FULL_RIGHTS),
                "secure-port": 0,
                "leader-elect": "false",
                "kube-api-qps": 1000,
                "kube-api-burst": 2000,
            }
            self._processes.start(self._programs / name, shared | flags)

    def _await(self, path: str, program: str) -> None:
        deadline = time.monotonic() + _TIMEOUT
        while True:
            self._processes.check()
            try:
                self.api.get(path, timeout=2)
                return
            except SandboxError as error:
                if time.monotonic() > deadline:
                    raise SandboxError(
                        f"The sandbox's {program} was not ready after {_TIMEOUT} s. Is the machine short of memory "
                        f"or CPU?\n{error}\n{self._processes.tail(program)}"
                    ) from None
            time.sleep(0.05)

    def _write_credential(self, name: str, credential: Credential) -> Path:
        return self._write(name, credential.certificate + credential.key)

    def _write(self, name: str, content: bytes) -> Path:
        file = self._processes.directory / name
        file.touch(mode=0o600)
        file.write_bytes(content)
        return file


def _free_port() -> int:
    # Below the range that outgoing connections draw from, so that none takes the port during a restart.
    for port in random.SystemRandom().sample(range(20000, 30000), 200):
        with socket.socket() as probe:
            try:
                probe.bind((LOOPBACK, port))
            except OSError:
                continue
            return port
    raise SandboxError(f"Found no free port from 20000 to 29999 on {LOOPBACK}. Check that the loopback device is up.")
