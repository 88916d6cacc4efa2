"""1,000 small simulated volumes from 20 radars, with 50 kills; then 200 radars: python benchmarks/service/soak.py

Two workers share the radars. One is killed with SIGKILL again and again as volumes flow; the other's memory is watched.
Then come failover.py and upgrade.py.
It fails unless each volume has one result, and outputs and states are the library's own. Needs Linux and Java.
"""

import random
import time

import failover
import upgrade
from rig import Command, KafkaSite, feeds, kafka_site, megabytes, wait_for

from radar_qc_streaming.core.logs import describe
from radar_qc_streaming.core.messages import Result

RADARS, ROUNDS = tuple(range(20)), 50


def cleaned_by(worker: Command) -> int:
    return worker.output.count(".uf: ")


def first_differences(outputs: dict[str, bytes], results: list[Result]) -> str:
    """Each radar's first output that is not the library's. Its notes tell a volume that went out unjudged."""
    wanted = feeds.undisturbed(RADARS, ROUNDS)[0]
    wrong = {result.radar: result for result in results[::-1] if outputs[result.name] != wanted[result.name]}
    return "\n".join(map(describe, wrong.values())) or "only the states differ"


def soak(site: KafkaSite) -> None:
    chance, survivor, memory, started = random.Random(0), site.serve(), [], time.monotonic()
    for index in range(ROUNDS):
        victim = site.serve()
        victim.wait_to_say("ready")
        notices = [site.notice(radar, index) for radar in RADARS]
        for notice in notices:
            site.publisher.send(notice)
        wait_for(lambda: cleaned_by(victim))  # noqa: B023
        time.sleep(chance.uniform(0, 0.2))
        victim.kill()
        memory.append(megabytes(survivor))
    outcome, results = site.outcome(), site.events()
    assert survivor.is_running and len(results) == len(RADARS) * ROUNDS
    assert all(isinstance(result, Result) for result in results)
    assert outcome == feeds.undisturbed(RADARS, ROUNDS), first_differences(outcome[0], results)
    print(f"{len(results)} volumes, {ROUNDS} kills, {time.monotonic() - started:.0f} s: each once, and the same bytes")
    print(
        f"the survivor cleaned {cleaned_by(survivor)}; MB after every tenth kill:",
        *(f"{mb:.0f}" for mb in memory[9::10]),
    )


def many_radars(site: KafkaSite) -> None:
    worker, total = site.serve(), 0
    for first, last in (0, 20), (20, 100), (100, 200):
        site.publish(range(first, last), range(2))
        total += 2 * (last - first)
        wait_for(lambda: cleaned_by(worker) == total, 600)  # noqa: B023
        print(f"one worker with {last} radars: {megabytes(worker):.0f} MB")


if __name__ == "__main__":
    for experiment in soak, many_radars:
        with kafka_site(partitions=24) as (_, site):
            experiment(site)
    failover.run()
    upgrade.run()
