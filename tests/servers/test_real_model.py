"""A real model behind ollama, end to end: `make test-model`."""

import subprocess

import pytest
from huggingface_hub import snapshot_download

from tests.servers.test_real_servers import Server, from_conda_forge
from tests.support.redis_server import free_port
from tests.support.waiting import until

pytestmark = [pytest.mark.model, pytest.mark.timeout(900)]

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TEMPLATE = (
    "{{ range .Queues }}<|im_start|>{{ .Role }}\n{{ .Content }}<|im_end|>\n{{ end }}<|im_start|>assistant\n"
)


def test_a_scheduled_prompt_outlasts_its_models_outage_and_is_delivered(stack, receiver, tmp_path):
    ollama, address = from_conda_forge("ollama", "ollama * cpu*"), f"127.0.0.1:{free_port()}"
    weights = snapshot_download(
        MODEL, allow_patterns=["*.json", "model.safetensors", "merges.txt"], local_dir=tmp_path / "w"
    )
    stack.env |= {
        "OLLAMA_HOST": address,
        "OLLAMA_MODELS": str(tmp_path / "models"),
        "OLLAMA_NO_CLOUD": "1",
        "HOME": str(tmp_path),
    }
    server = Server(stack, f"http://{address}", ollama, "serve")
    parameters = 'PARAMETER stop "<|im_end|>"\nPARAMETER num_predict 60\n'
    (tmp_path / "Modelfile").write_text(f'FROM {weights}\nTEMPLATE """{TEMPLATE}"""\n{parameters}')
    subprocess.run([ollama, "create", "smol"], cwd=tmp_path, env=stack.env, check=True, capture_output=True)
    server.kill()

    del stack.env["HOME"]
    stack.configure(
        agent__model="openai:smol",
        agent__base_url=f"http://{address}/v1",
        agent__unreachable_ladder="5s,10s,30s",
    )
    stack.up()
    job = stack.client.add("in 1s", prompt="What is the capital of France?", deliver=receiver.target)
    until(lambda: any(run.retry_at for run in stack.client.runs(job)), 120)
    stack.env["HOME"] = str(tmp_path)
    server.start()

    [content] = until(lambda: receiver.contents, 300)
    [run] = stack.client.runs(job)
    print(f"\n{run.model}, attempt {run.attempt}, took {run.finished_at - run.started_at}")
    print(f"{run.input_tokens} tokens in, {run.output_tokens} out")
    print(content)
    assert (run.state, run.attempt > 1, run.output_tokens > 0) == ("ok", True, True)
    assert content.endswith(stack.client.output(run).output.strip("\n"))
