"""A real ValidatingAdmissionPolicy that denies the product's writes in a namespace while that has a label."""

import json

from tests.faults.fleet import WITNESS, path
from tests.harness.namespace import eventually

DENIED = b"the namespace is frozen"
_POLICIES = "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies"
_BINDINGS = "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings"
# Under "counts", the first writes for an autoscaler or a custom kind get through, which leaves those half done.
_FREEZES = {
    "everything": ("Forbidden", ["*/*"]),
    "counts": ("Invalid", ["deployments", "statefulsets", "cronjobs", "shoals/scale"]),
}
SORTS = tuple(_FREEZES)


class Freeze:
    def __init__(self, api, connections):
        """`connections` are those of the user who is denied."""
        self._api, self._connections, self._frozen = api, connections, None
        for sort, (reason, resources) in _FREEZES.items():
            groups = ["apps", "batch", "autoscaling", "example.com"]
            rule = {"apiGroups": groups, "apiVersions": ["*"], "operations": ["UPDATE"], "resources": resources}
            spec = {
                "matchConstraints": {"resourceRules": [rule], "namespaceSelector": {"matchLabels": {"frozen": sort}}},
                "validations": [
                    {"expression": "request.userInfo.username == 'admin'", "message": DENIED.decode(), "reason": reason}
                ],
            }
            api.create(_POLICIES, {"metadata": {"name": sort}, "spec": spec})
            binding = {"policyName": sort, "validationActions": ["Deny"]}
            api.create(_BINDINGS, {"metadata": {"name": sort}, "spec": binding})

    def begin(self, namespace, sort):
        self._frozen = namespace
        self._label(sort)
        eventually(self._is_denied)

    def end(self):
        if self._frozen:
            self._label(None)
            eventually(lambda: not self._is_denied())
        self._frozen = None

    def _label(self, sort):
        self._api.patch(f"/api/v1/namespaces/{self._frozen}", {"metadata": {"labels": {"frozen": sort}}})

    def _is_denied(self):
        trial = f"{path((self._frozen, WITNESS))}?dryRun=All"
        body, headers = json.dumps({"spec": {"paused": True}}), {"Content-Type": "application/merge-patch+json"}
        return DENIED in self._connections.urlopen("PATCH", trial, body, headers).data
