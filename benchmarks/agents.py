"""What waiting agents cost a worker."""

import psutil

from tests.support.model_server import ModelServer
from tests.support.waiting import until


def agents(stack):
    """One worker holds 500 runs, each with the default tools, while their model keeps them waiting."""
    with ModelServer() as model:
        answer = model.answer
        model.answer = lambda request: model.released.wait(300) and answer(request)
        stack.configure(agent__model="openai:slow", agent__base_url=model.url)
        [worker] = stack.start("worker -c 500")
        jobs = stack.client.add_many([{"schedule": "@yearly", "prompt": "Summarise the news. " * 100}] * 500)
        runs = [stack.client.run(job) for job in jobs]
        until(lambda: len(model.requests) == 500, 240)
        memory = psutil.Process(worker.pid).memory_info().rss / 1e6
        model.released.set()
        good = sum(stack.client.wait(run).state == "ok" for run in runs)
        yield f"500 waiting at once: {memory:.0f} MB resident; {good} then ended ok"
