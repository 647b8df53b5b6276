"""The faults. Each does its harm, lasts a moment, and undoes what a person would have to undo."""

import signal
import threading
import time

from tests.support.http_server import DROP, HANG, Response


def kill_a_role(fleet, random):
    index = random.randrange(len(fleet.roles))
    fleet.roles[index].kill()
    fleet.restart(index)


def kill_after_an_approval(fleet, random):
    """Both workers die at about the time that one of them is to make the call."""
    fleet.people.approved.clear()
    fleet.people.approved.wait(3)
    time.sleep(random.uniform(0, 0.15))
    for index in _kill_the_workers(fleet):
        fleet.restart(index)


def kill_as_a_task_is_sent(fleet, random):
    """The task reaches its broker, and both workers die before either can record that."""
    sending, dead = threading.Event(), threading.Event()

    def hold(request):
        if b"LPUSH" in request:
            sending.set()
            dead.wait()

    fleet.shop_proxy.before_request = hold
    sending.wait(5)
    workers = _kill_the_workers(fleet)
    fleet.shop_proxy.before_request = None
    dead.set()
    for index in workers:
        fleet.restart(index)


def skew_a_clock(fleet, random):
    """The role comes back as on a host whose clock is minutes off, and stays so until it is next killed."""
    index = random.randrange(len(fleet.roles))
    fleet.roles[index].kill()
    fleet.restart(index, skew=random.choice([-1, 1]) * random.uniform(120, 600))


def fail_over(fleet, random):
    fleet.redis.fail_over(unreplicated=random.uniform(0.5, 1.5))
    time.sleep(3)  # some work for the next one to lose


def stop_a_role(fleet, random):
    _suspend([random.choice(fleet.roles)], random.uniform(0.5, 5))


def sleep_the_machine(fleet, random):
    _suspend([*fleet.roles, fleet.redis.process], random.uniform(1, 5))


def restart_redis(fleet, random):
    for _ in range(random.choice([1, 2])):
        fleet.redis.kill()
        time.sleep(random.uniform(0, 1))
        fleet.redis.start()


def cut_connections(fleet, random):
    fleet.proxy.cut()


def black_hole(fleet, random):
    _for_a_moment(fleet.proxy, "mode", "black hole", random.uniform(0.1, 2))


def lose_replies(fleet, random):
    _for_a_moment(fleet.proxy, "mode", "no replies", random.uniform(0.05, 0.5))


def wipe_the_queues(fleet, random):
    for _ in range(50):
        fleet.redis.client.delete("matins:runs", "matins:deliveries")
        time.sleep(0.02)


def fill_redis(fleet, random):
    fleet.redis.client.config_set("maxmemory", 1)
    time.sleep(random.uniform(0.5, 2))
    fleet.redis.client.config_set("maxmemory", 0)


def spoil_the_receiver(fleet, random):
    _for_a_moment(fleet.receiver, "fault", random.choice([Response(503), HANG, DROP]), random.uniform(0.5, 2))


def _kill_the_workers(fleet):
    workers = [index for index, role in enumerate(fleet.roles) if role.args[-1] == "worker"]
    for index in workers:
        fleet.roles[index].kill()
    return workers


def _suspend(processes, seconds):
    for process in processes:
        process.send_signal(signal.SIGSTOP)
    time.sleep(seconds)
    for process in processes:
        process.send_signal(signal.SIGCONT)


def _for_a_moment(victim, name, value, seconds):
    setattr(victim, name, value)
    time.sleep(seconds)
    setattr(victim, name, None)


FAULTS = [
    kill_a_role,
    kill_after_an_approval,
    kill_as_a_task_is_sent,
    skew_a_clock,
    stop_a_role,
    sleep_the_machine,
    restart_redis,
    *[cut_connections] * 3,  # these take next to no time
    *[lose_replies] * 2,
    black_hole,
    wipe_the_queues,
    fill_redis,
    spoil_the_receiver,
]
