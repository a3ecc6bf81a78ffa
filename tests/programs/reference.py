"""The event order written out plainly, and on it the "juggle" scenario of models/scenarios/order.cpp."""

import math
from dataclasses import dataclass, field

Key = tuple[float, int, int, int]  # time, depth, sender, serial
WORD = 2**64


def mix(hash_: int, value: int) -> int:
    z = (hash_ + value + 0x9E3779B97F4A7C15) % WORD
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % WORD
    z = (z ^ z >> 27) * 0x94D049BB133111EB % WORD
    return z ^ z >> 31


@dataclass
class Juggler:
    id: int
    hash: int
    serial: int = 0
    timers: list[Key | None] = field(default_factory=lambda: [None] * 3)

    def draw(self, choices: int) -> int:
        self.hash = mix(self.hash, 1)
        return self.hash % choices

    def delay(self) -> float:
        return [0.0, 0.0, 1e-20, 1.0, 1.0, 2.0][self.draw(6)]


class Juggle:
    """Runs on construction, and leaves `output`, `outcome`, `committed` and `now`."""

    def __init__(self, lps: int, size: int, end_time: float = math.inf, stop: bool = False) -> None:
        self.lps = [Juggler(lp, mix(lp, size)) for lp in range(lps)]
        self.pending: dict[Key | None, tuple[int, int, int]] = {}
        self.now, self.depth, self.committed, self.output = 0.0, 0, 0, ""
        for lp in self.lps:
            self.output += f"{lp.id} starts at 0\n"
            for _ in range(3):
                self.toss(lp, size)
        self.outcome = self.run(end_time, stop)
        self.output += "".join(f"{lp.id} ends at {self.now:g}\n" for lp in self.lps)

    def send(self, sender: Juggler, to: int, delay: float, throws_left: int) -> Key:
        time = self.now + delay
        key = (time, self.depth + 1 if time == self.now else 0, sender.id, sender.serial)
        sender.serial += 1
        self.pending[key] = (to, sender.hash, throws_left)
        return key

    def toss(self, lp: Juggler, throws_left: int) -> None:
        self.send(lp, lp.draw(len(self.lps)), lp.delay(), throws_left)
        timer = self.send(lp, lp.id, lp.delay(), 0)
        lp.timers[lp.draw(3)] = timer
        self.pending.pop(lp.timers[lp.draw(3)], None)

    def run(self, end_time: float, stop: bool) -> str:
        while self.pending:
            key = min(filter(None, self.pending))
            if key[0] >= end_time:
                self.now = end_time
                return "end-time"
            self.now, self.depth = key[:2]
            to, ball, throws_left = self.pending.pop(key)
            lp = self.lps[to]
            lp.hash = mix(lp.hash, ball)
            stopping = stop and self.now >= 20 and lp.hash % 16 == 0
            self.output += f"{to} catches {ball:016x} at {self.now:g}\n"
            self.committed += 1
            if throws_left:
                self.toss(lp, throws_left - 1)
            if stopping:
                return "stopped"
        return "drained"
