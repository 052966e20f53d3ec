"""A control plane with no rollcheck: the same programs, flags, files and scheduling as in one of its runs."""

import base64
import http.client
import json
import os
import shutil
import ssl
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from measure import API_SERVER, CONTROLLER, ETCD, Programs, idling


def words_of(pid: int, file: str) -> list[str]:
    return Path(f"/proc/{pid}/{file}").read_text().rstrip("\0").split("\0")


class Client:
    def __init__(self, kubeconfig: Path) -> None:
        config = json.loads(kubeconfig.read_text())
        cluster = config["clusters"][0]["cluster"]
        authority = base64.b64decode(cluster["certificate-authority-data"]).decode()
        context = ssl.create_default_context(cadata=authority)
        self.connection = http.client.HTTPSConnection(cluster["server"].removeprefix("https://"), context=context)
        self.token = config["users"][0]["user"]["token"]

    def open(self, method: str, path: str, body: Any = None) -> http.client.HTTPResponse:
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": kind}
        self.connection.request(method, path, None if body is None else json.dumps(body).encode(), headers)
        return self.connection.getresponse()

    def call(self, method: str, path: str, body: Any = None) -> int:
        response = self.open(method, path, body)
        response.read()
        return response.status


@dataclass
class Command:
    words: list[str]
    environment: dict[str, str]
    policy: int

    @classmethod
    def of(cls, pid: int) -> "Command":
        pairs = (entry.partition("=") for entry in words_of(pid, "environ"))
        return cls(words_of(pid, "cmdline"), {name: value for name, _, value in pairs}, os.sched_getscheduler(pid))

    @contextmanager
    def running(self, folder: Path, *more: str) -> Iterator[None]:
        quiet, usual = subprocess.DEVNULL, os.sched_getscheduler(0)
        os.sched_setscheduler(0, self.policy, os.sched_param(0))
        process = subprocess.Popen([*self.words, *more], cwd=folder, env=self.environment, stdout=quiet, stderr=quiet)
        os.sched_setscheduler(0, usual, os.sched_param(0))
        try:
            yield
        finally:
            process.kill()
            process.wait()


class BareCluster:
    def __init__(self, programs: Programs) -> None:
        with idling(programs) as idle:
            self.etcd, self.api_server, self.manager = (
                Command.of(idle.child(sign)) for sign in (ETCD, API_SERVER, CONTROLLER)
            )
            folder = Path(f"/proc/{idle.child(API_SERVER)}/cwd")
            self.files = {file.name: file.read_bytes() for file in folder.iterdir() if file.is_file()}
        self.manager.words = [word for word in self.manager.words if not word.startswith("--kubeconfig")]

    @contextmanager
    def ready(self) -> Iterator[Path]:
        """Gives the kubeconfig, once the API server is ready."""
        with ExitStack() as stack:
            folder = Path(tempfile.mkdtemp(dir="/dev/shm"))
            stack.callback(shutil.rmtree, folder)
            for name, content in self.files.items():
                (folder / name).write_bytes(content)
            stack.enter_context(self.etcd.running(folder))
            while not (folder / "etcd.sock:0").exists():
                time.sleep(0.002)
            stack.enter_context(self.api_server.running(folder))
            client = Client(folder / "kubeconfig")
            for _ in range(3000):
                try:
                    if client.call("GET", "/readyz") == 200:
                        break
                except OSError:
                    client.connection.close()
                time.sleep(0.02)
            else:
                raise SystemExit("the API server never got ready")
            yield folder / "kubeconfig"

    @contextmanager
    def working(self) -> Iterator[Path]:
        """With controllers, and a kubelet that takes no time."""
        with self.ready() as kubeconfig:
            flags = (f"--kubeconfig={kubeconfig}", "--controllers=garbagecollector,namespace")
            with self.manager.running(kubeconfig.parent, *flags):
                threading.Thread(target=kubelet, args=[kubeconfig], daemon=True).start()
                # The controllers' start is not part of the time.
                time.sleep(3)
                yield kubeconfig


def kubelet(kubeconfig: Path) -> None:
    own = threading.local()

    def tend(event: Any) -> None:
        own.client = getattr(own, "client", None) or Client(kubeconfig)
        metadata = event["object"]["metadata"]
        path = f"/api/v1/namespaces/{metadata['namespace']}/pods/{metadata['name']}"
        if event["type"] == "ADDED":
            own.client.call("POST", f"{path}/binding", {"metadata": {"name": metadata["name"]}, "target": {"name": "n"}})
            status = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
            own.client.call("PATCH", f"{path}/status", {"status": status})
        elif event["type"] == "MODIFIED" and metadata.get("deletionGracePeriodSeconds"):
            own.client.call("DELETE", path, {"gracePeriodSeconds": 0})

    with ThreadPoolExecutor(8) as pool, suppress(OSError, http.client.HTTPException):
        for line in Client(kubeconfig).open("GET", "/api/v1/pods?watch=true&resourceVersion=0"):
            pool.submit(tend, json.loads(line))
