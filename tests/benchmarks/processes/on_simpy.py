"""mm1.cpp and the tests' clinic.cpp, on SimPy. Usage: on_simpy.py store|resource CUSTOMERS, or clinic END_TIME."""

import random
import sys
from collections.abc import Generator
from dataclasses import dataclass
from typing import Any

import simpy

Process = Generator[Any, Any, None]
CLINICS = 64


@dataclass
class Mean:
    total: float = 0
    count: int = 0


def two_processes(env: simpy.Environment, customers: int, stays: Mean) -> None:
    line = simpy.Store(env)

    def arrivals() -> Process:
        for _ in range(customers):
            yield env.timeout(random.expovariate(0.9))
            yield line.put(env.now)

    def server() -> Process:
        while True:
            arrived = yield line.get()
            yield env.timeout(random.expovariate(1))
            stays.total += env.now - arrived
            stays.count += 1

    env.process(arrivals())
    env.process(server())
    env.run()


def process_each(env: simpy.Environment, customers: int, stays: Mean) -> None:
    server = simpy.Resource(env)

    def arrivals() -> Process:
        for _ in range(customers):
            yield env.timeout(random.expovariate(0.9))
            env.process(customer())

    def customer() -> Process:
        arrived = env.now
        with server.request() as claim:
            yield claim
            yield env.timeout(random.expovariate(1))
        stays.total += env.now - arrived
        stays.count += 1

    env.process(arrivals())
    env.run()


def clinics(env: simpy.Environment, end_time: float, waits: Mean) -> None:
    doctors = [simpy.PriorityResource(env, 3) for _ in range(CLINICS)]

    def open_door(clinic: int) -> Process:
        while True:
            yield env.timeout(random.expovariate(1.2))
            env.process(patient(clinic))

    def patient(clinic: int) -> Process:
        while True:
            arrived = env.now
            with doctors[clinic].request(priority=0 if random.random() < 0.25 else 1) as claim:
                yield claim
                waits.total += env.now - arrived
                waits.count += 1
                yield env.timeout(random.expovariate(1))
            if random.random() < 0.5:
                return
            yield env.timeout(0.5)
            clinic = (clinic + 1) % CLINICS

    for clinic in range(CLINICS):
        env.process(open_door(clinic))
    env.run(end_time)


def main() -> None:
    model, length = sys.argv[1:]
    random.seed(1)
    env, mean = simpy.Environment(), Mean()
    if model == "clinic":
        clinics(env, float(length), mean)
    else:
        {"store": two_processes, "resource": process_each}[model](env, int(length), mean)
    print(f"customers {mean.count} mean {mean.total / mean.count}")


if __name__ == "__main__":
    main()
