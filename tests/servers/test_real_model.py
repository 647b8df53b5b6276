"""A real model behind ollama, end to end: `make test-model`."""

import signal
import subprocess

import pytest
from huggingface_hub import snapshot_download

from tests.servers.test_real_servers import Server, from_conda_forge
from tests.support.redis_server import free_port
from tests.support.waiting import lines, until

pytestmark = [pytest.mark.model, pytest.mark.timeout(900)]

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
# The model was not trained to call tools, so it is shown how. No example has the command that the test asks for.
EXAMPLES = "".join(
    f"<|im_start|>user\nRun the command: {command}<|im_end|>\n<|im_start|>assistant\n"
    f'<tool_call>{{"name": "shell", "arguments": {{"command": "{command}"}}}}</tool_call><|im_end|>\n'
    f"<|im_start|>user\nThe command printed: {output}<|im_end|>\n"
    f"<|im_start|>assistant\nIt printed {output}.<|im_end|>\n"
    for command, output in (("whoami", "ada"), ("sh count.sh", "12 files"), ("cat city.txt", "Lisbon"))
)
TEMPLATE = (
    "{{ if .Tools }}" + EXAMPLES + "{{ end }}{{ range .Messages }}"
    '{{ if eq .Role "user" }}<|im_start|>user\n{{ .Content }}<|im_end|>\n'
    '{{ else if eq .Role "tool" }}<|im_start|>user\nThe command printed: {{ .Content }}<|im_end|>\n'
    '{{ else if eq .Role "assistant" }}<|im_start|>assistant\n{{ .Content }}{{ if .ToolCalls }}<tool_call>'
    '{{ range .ToolCalls }}{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}{{ end }}'
    "</tool_call>{{ end }}<|im_end|>\n{{ end }}{{ end }}<|im_start|>assistant\n"
)
# top_k makes it repeatable. A temperature here would be overruled by the default of the OpenAI route.
PARAMETERS = 'PARAMETER stop "<|im_end|>"\nPARAMETER num_predict 60\nPARAMETER top_k 1\n'


@pytest.fixture
def ollama(stack, tmp_path):
    program, address = from_conda_forge("ollama", "ollama * cpu*"), f"127.0.0.1:{free_port()}"
    weights = snapshot_download(
        MODEL, allow_patterns=["*.json", "model.safetensors", "merges.txt"], local_dir=tmp_path / "w"
    )
    variables = (f"OLLAMA_HOST={address}", f"OLLAMA_MODELS={tmp_path}/models", "OLLAMA_NO_CLOUD=1")
    command = ["env", *variables, f"HOME={tmp_path}", program]
    server = Server(stack, f"http://{address}", *command, "serve")
    (tmp_path / "Modelfile").write_text(
        f'FROM {weights}\nTEMPLATE """{TEMPLATE}"""\n{PARAMETERS}PARAMETER num_thread 1\n'
    )
    subprocess.run([*command, "create", "smol"], cwd=tmp_path, check=True, capture_output=True)
    stack.configure(
        agent__model="openai:smol",
        agent__base_url=f"http://{address}/v1",
        agent__unreachable_ladder="5s,10s,30s",
    )
    return server


def test_a_scheduled_prompt_outlasts_its_models_outage_and_is_delivered(stack, receiver, ollama):
    ollama.kill()
    stack.up()
    job = stack.client.add(
        "in 1s",
        prompt="What is the capital of France? Answer in one word.",
        toolsets="none",
        deliver=receiver.target,
    )
    until(lambda: any(run.retry_at for run in stack.client.runs(job)), 120)
    ollama.start()

    [content] = until(lambda: receiver.contents, 300)
    [run] = stack.client.runs(job)
    print(f"\n{run.model}, attempt {run.attempt}, took {run.finished_at - run.started_at}")
    print(f"{run.input_tokens} tokens in, {run.output_tokens} out")
    print(content)
    assert (run.state, run.attempt > 1, run.output_tokens > 0) == ("ok", True, True)
    assert content.endswith(stack.client.output(run).output.strip("\n"))


def test_an_agent_calls_a_tool_is_killed_resumes_and_is_approved(stack, receiver, ollama, tmp_path):
    (tmp_path / "deploy.sh").write_text("echo once >> deployed; echo version 73")
    client = stack.client
    _, _, worker = stack.start("beat", "deliver", "worker")
    options = {"toolsets": "shell", "approve": "shell", "workdir": tmp_path, "deliver": receiver.target}
    job = client.add("in 1s", prompt="Run the command: sh deploy.sh", **options)

    until(lambda: receiver.requests, 300)
    assert client.questions(), f"It called no tool, and said: {receiver.contents}"
    [question] = client.questions()
    assert question.text.endswith("\nsh deploy.sh")
    assert lines(tmp_path / "deployed") == []
    worker.kill()

    # With the model held, the next worker is sure to die between the tool's end and the model's last word.
    ollama.process.send_signal(signal.SIGSTOP)
    [worker] = stack.start("worker")
    client.approve(question.id)
    until(
        lambda: any(step.name == "shell" and step.state == "ok" for step in client.steps(question.run_id)),
        120,
    )
    worker.kill()
    ollama.process.send_signal(signal.SIGCONT)
    stack.start("worker")

    run = client.wait(question.run_id, timeout=300)
    steps = client.steps(run.id)
    print(
        f"\n{MODEL}: {run.state}, attempt {run.attempt}",
        *(f"{each.name}: {each.state}" for each in steps),
        sep="\n",
    )
    print(answer := client.output(run).output.strip("\n"))
    assert (run.state, run.attempt) == ("ok", 2)
    assert lines(tmp_path / "deployed") == ["once"]
    assert (steps[0].attempts, len(client.questions(job, all=True))) == (1, 1)
    assert "73" in answer
    until(lambda: receiver.contents[-1].endswith(answer))
