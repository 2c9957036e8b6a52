"""Hosts on a switch, as network namespaces that vanish with this process."""

import json
import os
import shutil
import subprocess
from contextlib import ExitStack

import numpy as np

CAN_MAKE_HOSTS = (
    all(map(shutil.which, ("ip", "tc", "nft", "unshare", "nsenter")))
    and os.geteuid() == 0
    and subprocess.run(["unshare", "--net", "--mount", "true"]).returncode == 0
)


class Host:
    def __init__(self, stack, address=None):
        # Each has its own shared memory too, or DDS would take that way round the network.
        setup = "mount -t tmpfs tmpfs /dev/shm && ip link set lo up && echo && exec cat"
        holder = subprocess.Popen(
            ["unshare", "--net", "--mount", "sh", "-c", setup],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        stack.enter_context(holder)
        assert holder.stdout.readline()
        self.pid, self.address = holder.pid, address
        self.prefix = ["nsenter", f"--target={self.pid}", "--net", "--mount", "--wd=."]

    def run(self, line):
        done = subprocess.run([*self.prefix, "sh", "-ec", line], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def lose(self, percent):
        """Of the packets that come in from the switch."""
        chance = f"numgen random mod 100 '<' {percent}" if percent < 100 else ""
        self.run(
            "nft add table inet faults; nft flush table inet faults;"
            "nft add chain inet faults incoming '{ type filter hook prerouting priority -500; }';"
            f"nft add rule inet faults incoming iifname eth0 {chance} drop"
        )

    def forbid_multicast(self):
        self.run(
            "nft add table ip unicast;"
            "nft add chain ip unicast in '{ type filter hook input priority 0; }';"
            "nft add chain ip unicast out '{ type filter hook output priority 0; }';"
            "for way in in out; do nft add rule ip unicast $way ip daddr 224.0.0.0/4 drop; done"
        )

    @property
    def traffic(self):
        """The bytes that it has sent and received, with Ethernet's headers."""
        counts = json.loads(self.run("ip -s -j link show eth0"))[0]["stats64"]
        return np.array([counts["tx"]["bytes"], counts["rx"]["bytes"]])


class Network(ExitStack):
    def __init__(self):
        super().__init__()
        self._switch, self._hosts = Host(self), 0
        self._switch.run("ip link add switch type bridge mcast_snooping 0; ip link set switch up")

    def add_host(self):
        self._hosts += 1
        host, port = Host(self, f"10.77.0.{self._hosts}"), f"port{self._hosts}"
        self._switch.run(
            f"ip link add {port} type veth peer name eth0 netns {host.pid};"
            f"ip link set {port} master switch up"
        )
        host.run(f"ip address add {host.address}/24 dev eth0; ip link set eth0 up")
        return host

    def throttle(self, host, bits_a_second):
        """Each way, with a queue of 8 kB."""
        shape = f"root tbf rate {bits_a_second}bit burst 1600 limit 8000"
        host.run(f"tc qdisc add dev eth0 {shape}")
        self._switch.run(f"tc qdisc add dev port{host.address.rpartition('.')[2]} {shape}")
