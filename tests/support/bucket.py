"""A real S3-compatible server: SeaweedFS, on loopback."""

import json
from contextlib import suppress

import httpx2

from tests.support.conda import from_conda_forge
from tests.support.redis_server import free_port
from tests.support.waiting import until


class Bucket:
    def __init__(self, spawn, folder):
        keys = {"accessKey": "matins", "secretKey": "swordfish"}
        owner = {"name": "matins", "credentials": [keys], "actions": ["Admin"]}
        (config := folder / "s3.json").write_text(json.dumps({"identities": [owner]}))
        (data := folder / "seaweed").mkdir()
        ports = {
            f"{part}.port{kind}": free_port()
            for part in ("master", "volume", "filer", "s3")
            for kind in ("", ".grpc")
        }
        self._process = spawn(
            from_conda_forge("weed", "seaweedfs"),
            *("server", "-s3", f"-s3.config={config}", f"-dir={data}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"),
            *("-master.volumeSizeLimitMB=256", "-volume.max=20", "-master.telemetry=false"),
            *(f"-{name}={port}" for name, port in ports.items()),
        )
        self._files = f"http://127.0.0.1:{ports['filer.port']}/buckets/reports/"
        endpoint = f"http://127.0.0.1:{ports['s3.port']}"
        self.settings = {
            "files__url": "s3://reports/matins",
            "files__endpoint": endpoint,
            "files__access_key": keys["accessKey"],
            "files__secret_key": keys["secretKey"],
        }
        until(lambda: self._is_ready(endpoint), 120)

    def _is_ready(self, endpoint):
        with suppress(httpx2.TransportError):
            return httpx2.get(endpoint) and httpx2.post(self._files).is_success

    def objects(self):
        return httpx2.get(f"{self._files}matins/", headers={"accept": "application/json"}).json()["Entries"]

    def kill(self):
        self._process.kill()
        self._process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
