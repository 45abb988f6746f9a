"""The least that any scaler must do: one paged list, then a patch for each Deployment that differs.

Usage: floor.py SERVER CA_FILE CREDENTIAL_FILE REPLICAS. It uses the standard library alone, so that it starts at once.
"""

import http.client
import json
import ssl
import sys
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

CONNECTIONS = 8
_PATCHING = {
    "Content-Type": "application/merge-patch+json",
    "Accept": "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1",
}


def main(server: str, ca_file: str, credential: str, replicas: int) -> None:
    tls = ssl.create_default_context(cafile=ca_file)
    tls.load_cert_chain(credential)

    def connect() -> http.client.HTTPSConnection:
        return http.client.HTTPSConnection(server.removeprefix("https://"), context=tls)

    def patch(paths: list[str]) -> None:
        connection, body = connect(), json.dumps({"spec": {"replicas": replicas}})
        for path in paths:
            connection.request("PATCH", path, body, _PATCHING)
            connection.getresponse().read()

    lister, token, paths = connect(), "", []
    while True:
        lister.request("GET", f"/apis/apps/v1/deployments?limit=500&continue={quote(token)}")
        page = json.load(lister.getresponse())
        differing = (item["metadata"] for item in page["items"] if item["spec"]["replicas"] != replicas)
        paths += [f"/apis/apps/v1/namespaces/{one['namespace']}/deployments/{one['name']}" for one in differing]
        if not (token := page["metadata"].get("continue")):
            break
    with ThreadPoolExecutor(CONNECTIONS) as workers:
        list(workers.map(patch, [paths[start::CONNECTIONS] for start in range(CONNECTIONS)]))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], sys.argv[3], int(sys.argv[4]))
