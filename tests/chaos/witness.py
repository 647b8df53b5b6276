"""A receiver that remembers everything."""

from tests.support.http_server import DROP, Receiver, Response


class Witness(Receiver):
    fault = None

    def __init__(self):
        super().__init__()
        self.heard = []  # (key, type, job id, run id, content)
        self.files = {}  # a run's id, to the hashes of the files that came with its result

    def respond(self, request):
        fault, event = self.fault, request.json
        if fault in (None, DROP):  # a dropped answer is to a request that did arrive
            data = event["data"]
            cron = data["metadata"].get("cron", {})
            about = cron.get("job_id"), cron.get("run_id")
            self.heard.append((request.headers["webhook-id"], event["type"], *about, data["content"]))
            if data.get("files"):
                self.files[cron["run_id"]] = [each["sha256"] for each in data["files"]]
        return fault or Response()
