# SPDX-License-Identifier: GPL-2.0
"""What forwarding a packet costs besides its program: veth, the tc hook, a route and a dummy."""

from ipaddress import IPv4Address

from board import HERE, Board, Job
from frames import FRESH_PAIR, TARGET, capture, udp_frame

ROUTER = " && ".join([
    "ip link set bench1 address 02:00:00:00:00:02",
    "ip address add 10.0.0.1/24 dev bench1",
    "ip link add bench2 type dummy",
    "sysctl -qw net.ipv4.ip_forward=1 net.ipv6.conf.bench2.disable_ipv6=1",
    "ip link set bench2 up",
    f"ip route add {TARGET} dev bench2"])
NO_ROUTER = "ip link del bench0 && ip link del bench2 && sysctl -qw net.ipv4.ip_forward=0"
ARRIVED, TC_ACT_OK = 1, 0


class Forwarding:
    def __init__(self, board: Board) -> None:
        files = (f"{board.add_libbpf_object(HERE / 'pass.bpf.c')} "
                 f"{board.add_file(capture(udp_frame(IPv4Address('10.0.0.2'), 7)))}")
        self.whole = Job(f"{FRESH_PAIR}{ROUTER} && ./runner forward {files} && {NO_ROUTER}")
        self.program = Job(f"./runner loaded {files}")
        self.jobs = {"forwarding": self.whole, "forwarding, its program": self.program}

    def cost(self) -> float | None:
        self.whole.check([ARRIVED])
        self.program.check([TC_ACT_OK])
        if any(job.status != "ok" for job in self.jobs.values()):
            return None
        return self.whole.mean.insns - self.program.mean.insns
