# SPDX-License-Identifier: GPL-2.0
"""What surrounds the generated code: compiling it, calling it, and dropping a packet with it."""

from dataclasses import dataclass
from ipaddress import IPv4Address

from board import HERE, Board, Job
from frames import FRESH_PAIR, capture, udp_frame
from table import NONE, Row
from workloads import Workload, read_all

# Single functions that together are about 400 instructions.
COMPILED = ("acl", "dnsname", "nat", "tcpopts")
# Long programs of one kind each, between which the cost of compiling varies most.
EXTREMES = {"branches": "extra/rules", "arithmetic": "aside/chacha"}
DROPPED, PASSED = 0, 1


@dataclass(frozen=True)
class Rule:
    """Drops UDP from one address to one port."""

    source: IPv4Address
    port: int


RULES = [Rule(IPv4Address(f"10.{n * 37 % 251}.{n}.{n * 11 % 250 + 1}"), 19 + n * 53)
         for n in range(100)]


class Overhead:
    """Makes its jobs, and once they have run, the rows of overhead.tsv."""

    def __init__(self, board: Board) -> None:
        self.board = board
        self.jobs: dict[str, Job] = {}
        self.expected: dict[str, tuple[int, ...]] = {}
        # The last rule matches the first packet. The second shows that others get through.
        last = RULES[-1]
        self.capture = capture(udp_frame(last.source, last.port), udp_frame(last.source, 7))
        self.packets = board.add_file(self.capture)

        samples = {workload.name: workload for workload in read_all()}
        for times in 1, 10, 100:
            self.add_compile(f"{400 * times}", [samples[name] for name in COMPILED], times)
        for kind, name in EXTREMES.items():
            self.add_compile(kind, [samples[name]], 1)
        self.add_send("drop, bare netfilter hook", "", "drop", (DROPPED, DROPPED))
        for count in 1, len(RULES):
            self.add_rules(RULES[-count:])

    def add(self, name: str, job: Job, expected: tuple[int, ...]) -> None:
        self.jobs[name], self.expected[name] = job, expected

    def add_send(self, name: str, setup: str, hook: str = "nothing",
                 expected: tuple[int, ...] = (DROPPED, PASSED), cleanup: str = "true") -> None:
        self.add(name, Job(f"{FRESH_PAIR}{setup}./runner send {hook} {self.packets} && {cleanup}"),
                 expected)

    def add_compile(self, name: str, parts: list[Workload], times: int) -> None:
        objects = " ".join(self.board.add_program(part, "raw", "v3") for part in parts)
        self.add(f"compile {name}",
                 Job(f"sleep 1; ./runner compile {times} {objects}", calls=False), (0,))

    def add_rules(self, rules: list[Rule]) -> None:
        board, count = self.board, len(rules)
        tests = "||".join(f"RULE({int(rule.source)}u,{rule.port})" for rule in rules)
        flags = "-mcpu=v3", f"-DRULES={tests}"
        expression = "ip and udp and (" + " or ".join(
            f"(src host {rule.source} and dst port {rule.port})" for rule in rules) + ")"
        programs = {"raw": board.add_object(HERE / "drop.bpf.c", *flags, "-g", "-DAS_RAW"),
                    "classic": board.add_filter(expression, self.capture)}

        for door, program in programs.items():
            option = "--classic " if door == "classic" else ""
            self.add_send(f"drop {count}, predjit {door}",
                          f"predjit attach bench1 {option}{program} --drop && ")
            if count > 1:
                continue
            self.add_send(f"keep, predjit {door}",
                          f"predjit attach bench1 {option}{program} --keep && ",
                          expected=(PASSED, DROPPED))
            for way in "", "-call", "-ioctl":
                self.add(door + way, Job(f"./runner {door}{way} {program} {self.packets}",
                                         calls=way != "-ioctl"),
                         (65535 if door == "classic" else 1, 0))
        self.add_send(f"drop {count}, tc", "",
                      board.add_object(HERE / "drop.bpf.c", *flags, "-DAS_TC", "-DNAME=unused"))

        self.add_nftables(f"drop {count}, nftables", [
            f"ip saddr {rule.source} udp dport {rule.port} drop" for rule in rules])
        if count > 1:
            members = ", ".join(f"{rule.source} . {rule.port}" for rule in rules)
            self.add_nftables(f"drop {count}, nftables set",
                              [f"ip saddr . udp dport {{ {members} }} drop"])

    def add_nftables(self, name: str, rules: list[str]) -> None:
        table = self.board.add_file("\n".join([
            "table netdev bench {", "chain in {",
            "type filter hook ingress device bench1 priority 0;", *rules, "}", "}", ""]).encode())
        self.add_send(name, "if ! command -v nft >/dev/null; then echo status absent no nft; else "
                      f"nft -f {table} && ", cleanup="nft flush ruleset; fi")

    def check(self) -> None:
        for name, job in self.jobs.items():
            job.check(self.expected[name])

    def cost(self, name: str, *without: str, packet: int = 0) -> str:
        """Of one packet, less the jobs in @without."""
        jobs = [self.jobs[each] for each in (name, *without)]
        if any(job.status != "ok" for job in jobs):
            return NONE
        whole, *parts = (job.counts[packet].insns for job in jobs)
        return f"{whole - sum(parts):.0f}"

    def rows(self) -> list[Row]:
        values = {"stripped module, KB": f"{self.board.module_size() / 1000:.0f}"}
        for name, job in self.jobs.items():
            if name.startswith("drop"):
                values[name] = self.cost(name)
            elif name.startswith("compile"):
                work = memory = NONE
                if job.status == "ok":
                    work = f"{job.counts[0].insns / job.notes['insns']:.0f}"
                    memory = f"{job.notes['memory'] / job.notes['insns']:.0f}"
                values[f"{name}, instructions each"], values[f"{name}, bytes each"] = work, memory
        for door in "raw", "classic":
            values[f"added by the hook, {door} match"] = self.cost(
                f"drop 1, predjit {door}", "drop, bare netfilter hook", door)
            values[f"added by the hook, {door} miss"] = self.cost(
                f"keep, predjit {door}", "drop, bare netfilter hook", door, packet=1)
            values[f"added by the exported call, {door}"] = self.cost(f"{door}-call", door)
            values[f"added by the run ioctl, {door}"] = self.cost(f"{door}-ioctl", door)
        return [{"measure": name, "value": value} for name, value in values.items()]
