import plistlib
import shlex
import subprocess

import pytest

from matins.celery.config import create_app
from matins.store.embedded.binary import server_for
from tests.support.redis_server import RedisServer, free_port
from tests.support.waiting import lines, until


def test_a_damaged_embedded_store_fails_closed_and_a_backup_brings_back_what_was_undelivered(
    stack, down_receiver
):
    stack.up()
    stack.client.add("in 100ms", command="echo precious", deliver=down_receiver.target)
    until(lambda: stack.client.deliveries(state="retrying"))
    stack.cli("backup", "saved")
    stack.cli("down")
    [log] = (stack.home / "store").rglob("*.incr.aof")
    log.write_bytes(damaged := b"junk" + log.read_bytes())
    assert "matins restore" in stack.cli("list", code=3).stderr
    assert log.read_bytes() == damaged

    (stack.home / "store").rename(stack.folder / "aside")
    assert stack.cli("restore", "saved").stdout == "Restored 1 job and 1 undelivered entry.\n"
    down_receiver.start()
    stack.up()
    assert until(lambda: down_receiver.contents)[0].endswith("precious")


def test_doctor_finds_what_puts_results_at_risk_and_then_nothing(stack, own_redis):
    stack.configure(redis_url=own_redis.url)
    stack.up()
    job = stack.client.add("@daily", command="true", pool="gpu")
    own_redis.client.config_set("appendonly", "no", "maxmemory-policy", "allkeys-lru")
    said = stack.cli("doctor", code=1).stdout
    assert all(fix in said for fix in ("appendonly yes", "noeviction", "--pool gpu"))
    own_redis.client.config_set("appendonly", "yes", "maxmemory-policy", "noeviction")
    stack.client.remove(job)
    assert stack.json("doctor") == {"findings": []}


def test_the_heartbeat_sounds_only_while_every_role_is_alive(stack, receiver):
    stack.configure(heartbeat__url=receiver.url, heartbeat__every="1s")
    stack.start("beat", "worker")
    stack.finished(stack.client.add("every 1s", command="true"), 3)
    assert receiver.requests == []
    stack.start("deliver")
    until(lambda: len(receiver.requests) >= 2)


def test_a_worker_that_is_alive_but_takes_nothing_fails_its_health_check(stack):
    stack.configure(worker__lease="500ms")
    stack.start("worker")
    control = create_app(stack.client.settings, stack.client._store.broker_url, None).control
    assert control.cancel_consumer("runs", reply=True, limit=1, timeout=30)
    stack.cli("status", "--check", "worker")
    run = stack.client.run(stack.client.add("@yearly", command="true"))
    until(lambda: any("takes no work" in problem for problem in stack.client.status().problems))
    assert "takes no work" in stack.cli("status", "--check", "worker", code=1).stderr
    control.add_consumer("runs")
    stack.client.wait(run)
    until(lambda: [role.stuck for role in stack.client.status().roles] == [False])


def test_a_full_worker_is_healthy_however_long_runs_wait(stack):
    stack.configure(worker__lease="500ms")
    stack.start("worker -c 1")
    job = stack.client.add("@yearly", command="sleep 60", overlap="allow")
    stack.client.run(job)
    waiting = stack.client.run(job)
    until(lambda: (stack.client.status().now - waiting.scheduled_for).total_seconds() > 3)
    assert until(lambda: [(role.busy, role.stuck) for role in stack.client.status().roles]) == [(1, False)]


def test_a_rolling_restart_loses_and_repeats_nothing(stack, tmp_path, receiver):
    stack.configure(worker__lease="15s")
    kinds = ("beat", "worker", "deliver")
    old = stack.start(*kinds)
    command = f"sleep 1; echo $MATINS_RUN_ID | tee -a {tmp_path}/effects"
    job = stack.client.add(
        "every 1s", command=command, overlap="allow", catch_up="all", deliver=receiver.target
    )
    for kind, process in zip(kinds, old, strict=True):
        stack.start(kind)
        process.terminate()
        assert process.wait(60) == 0
    stack.client.pause(job)
    runs = stack.finished(job, len(stack.client.runs(job)))
    until(lambda: len(receiver.requests) >= len(runs))
    assert {(run.state, run.attempt) for run in runs} == {("ok", 1)}
    assert [(run.scheduled_for - job.next_run_at).total_seconds() for run in runs] == list(range(len(runs)))
    assert sorted(lines(tmp_path / "effects")) == sorted(run.id for run in runs)
    assert len(set(receiver.ids)) == len(receiver.ids) == len(runs)


def test_redis_cluster_is_refused_with_the_reason(stack, tmp_path):
    server = RedisServer(tmp_path / "redis", "--cluster-enabled", "yes", "--cluster-port", str(free_port()))
    try:
        server.client.execute_command("CLUSTER ADDSLOTSRANGE 0 16383")
        until(
            lambda: (
                "ok" in str(server.client.execute_command("CLUSTER", "INFO")).partition("cluster_slots")[0]
            )
        )
        stack.configure(redis_url=server.url)
        assert "is a Redis Cluster" in stack.cli("list", code=2).stderr
    finally:
        server.kill()


def test_tls_and_an_acl_user_confined_to_the_namespace(stack, tmp_path, receiver):
    certificate, key, port = tmp_path / "cert.pem", tmp_path / "key.pem", free_port()
    request = (
        "openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    tls = [
        "--tls-port",
        port,
        "--tls-cert-file",
        certificate,
        "--tls-key-file",
        key,
        "--tls-auth-clients",
        "no",
    ]
    server = RedisServer(tmp_path / "redis", *map(str, tls))
    try:
        rules = "~matins:* &matins:* &matins:/0.celery.pidbox +@all -@dangerous +info"
        server.client.execute_command(f"ACL SETUSER matins on >swordfish {rules}")
        url = f"rediss://matins:swordfish@127.0.0.1:{port}/0"
        stack.configure(redis_url=url)
        assert "certificate" in stack.cli("list", code=3).stderr.lower()
        stack.configure(redis_url=f"{url}?ssl_ca_certs={certificate}")
        stack.up()
        stack.client.add("in 100ms", command="echo hello", deliver=receiver.target)
        until(lambda: receiver.requests)
        assert server.client.execute_command("ACL", "LOG") == []
    finally:
        server.kill()


@pytest.mark.parametrize("system", ["systemd", "launchd"])
def test_a_service_units_command_runs_up(stack, tmp_path, system):
    stack.env["XDG_CONFIG_HOME"] = str(tmp_path)
    text = stack.cli("service", "--system", system, "--print").stdout
    if system == "launchd":
        unit = plistlib.loads(text.encode())
        command, home = unit["ProgramArguments"], unit["EnvironmentVariables"]["MATINS_HOME"]
    else:
        assert "systemctl --user enable" in stack.cli("service", "--system", system).stdout
        assert (tmp_path / "systemd/user/matins.service").read_text() == text
        words = {
            line.partition("=")[0]: shlex.split(line.partition("=")[2]) for line in text.splitlines()[::-1]
        }
        command, home = words["ExecStart"], words["Environment"][0].removeprefix("MATINS_HOME=")
    assert home == str(stack.home)
    up = stack.spawn(*command)
    until(lambda: len(stack.roles()) == 3, 60)
    up.terminate()
    assert up.wait(30) == 0


def test_a_service_that_would_miss_the_store_is_refused(stack):
    stack.configure(redis_url="redis://127.0.0.1:9")
    assert "as redis_url" in stack.cli("service", "--print", code=2).stderr


def test_a_separate_broker_can_lose_everything(stack, tmp_path, receiver):
    broker = RedisServer(tmp_path / "broker", "--appendonly", "no")
    try:
        stack.configure(broker_url=broker.url)
        stack.client.run(stack.client.add("@yearly", command="echo hello", deliver=receiver.target))
        assert broker.client.llen("matins:runs") == 1
        broker.kill()
        assert "Cannot reach the broker" in stack.cli("doctor", code=1).stdout
        assert stack.client.status().blocked
        broker.start()
        stack.up()
        assert until(lambda: receiver.contents)[0].endswith("hello")
    finally:
        broker.kill()


def test_tls_through_sentinels_says_what_a_certificate_with_only_names_needs(stack, tmp_path, receiver):
    certificate, key, ports = tmp_path / "cert.pem", tmp_path / "key.pem", [free_port(), free_port()]
    request = "openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=test -addext subjectAltName=DNS:localhost"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    tls = {"cert-file": certificate, "key-file": key, "ca-cert-file": certificate, "auth-clients": "no"}
    tls = [str(word) for name, value in tls.items() for word in (f"--tls-{name}", value)]
    (config := tmp_path / "sentinel.conf").write_text(
        f"bind 127.0.0.1\nport 0\ndir {tmp_path}\nsentinel monitor jobs 127.0.0.1 {ports[0]} 1\n"
    )
    server = RedisServer(tmp_path / "redis", "--tls-port", str(ports[0]), *tls)
    try:
        sentinel = (config, "--sentinel", "--tls-port", ports[1], "--tls-replication", "yes", *tls)
        stack.spawn(server_for(tmp_path, print), *map(str, sentinel))
        url = f"rediss+sentinel://localhost:{ports[1]}/jobs/0?ssl_ca_certs={certificate}"
        stack.configure(redis_url=url)
        until(lambda: "announce-hostnames" in stack.cli("list", code=3).stderr)
        stack.configure(redis_url=url.replace("localhost", "127.0.0.1"))
        assert "A sentinel" in stack.cli("list", code=3).stderr
        stack.configure(redis_url=f"{url}&ssl_check_hostname=false")
        stack.up()
        stack.client.add("in 100ms", command="echo hello", deliver=receiver.target)
        until(lambda: receiver.requests)
    finally:
        server.kill()


def test_roles_start_on_a_full_store_and_go_on_when_there_is_room(stack, own_redis, receiver):
    stack.configure(redis_url=own_redis.url)
    stack.client.add("every 1s", command="echo hello", deliver=receiver.target, name="greet")
    own_redis.client.config_set("maxmemory", 1)
    roles = [stack.spawn(stack.program, role) for role in ("beat", "worker", "deliver")]
    until(
        lambda: all("is full" in role.log.read_text() or "ready" in role.log.read_text() for role in roles),
        60,
    )
    assert "greet" in stack.cli("list").stdout
    until(lambda: "store.full" in [request.json["type"] for request in receiver.requests], 60)
    own_redis.client.config_set("maxmemory", 0)
    until(lambda: "run.finished" in [request.json["type"] for request in receiver.requests], 60)
    assert not any("Traceback" in role.log.read_text() for role in roles)


def test_a_store_that_is_emptied_under_running_roles_is_reported_and_used_again(stack, own_redis, receiver):
    stack.configure(redis_url=own_redis.url, delivery__home=receiver.target)
    stack.start("beat", "worker", "deliver")
    stack.client.run(stack.client.add("@daily", command="true"), wait=True)
    own_redis.client.flushall()
    assert until(lambda: receiver.requests, 60)[0].json["type"] == "store.emptied"
    assert stack.client.run(stack.client.add("@daily", command="true"), wait=True).state == "ok"
