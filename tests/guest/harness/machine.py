"""One QEMU process."""

import json
import socket
import subprocess
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from .builds import build
from .cache import REPOSITORY
from .disks import PRODUCT_BUILD, build_payload, build_slow_disk, make_sparse_file
from .emulator import emulator_command
from .image import build_image
from .systems import SYSTEMS

SLOW_DISK_IOPS = 500
SLOW_DISK_BYTES_PER_SECOND = 40_000_000
SPARE_DISK_MB = 4096
NO_LIMITS = dict.fromkeys(("bps", "bps_rd", "bps_wr", "iops", "iops_rd", "iops_wr"), 0)

# The first address of the services' range is the API server's, so pods reach it with no kube-proxy.
SERVICE_RANGE = "10.0.2.96/28"
HOST_FROM_GUEST = "10.0.2.97"

# These prepare a first boot or real hardware, and cost seconds under emulation.
MASKED_UNITS = """
    ldconfig.service systemd-sysusers.service systemd-firstboot.service systemd-journal-catalog-update.service
    systemd-update-done.service systemd-update-utmp.service systemd-random-seed.service
    systemd-modules-load.service systemd-journal-flush.service systemd-binfmt.service
    systemd-tmpfiles-setup-dev.service systemd-tmpfiles-clean.timer sys-fs-fuse-connections.mount
    sys-kernel-config.mount kmod-static-nodes.service
""".split()

# Each architecture's machine, and the name of its serial ports: the console, then the agent's.
BOARDS = {"amd64": ("-M q35", "ttyS"), "arm64": ("-M virt -cpu cortex-a72", "ttyAMA")}

KERNEL_COMMAND_LINE = [
    "root=/dev/nvme0n1 rootwait rw init=/init quiet panic=-1",
    # A busy host makes the emulated clocks disagree, and the kernel would fall back to a slow one.
    "tsc=reliable no_timer_check mitigations=off cryptomgr.notests",
    "systemd.unit=guest.target",
    *(f"systemd.mask={unit}" for unit in MASKED_UNITS),
]


@dataclass(frozen=True, order=True)
class BootOptions:
    system: str = "6.1"
    flavour: str = "base"
    memory_mb: int = 1024
    product: str = ""  # a build to install in place of the usual one
    command_line: str = ""
    extra_disk: str = ""  # an image, to be /dev/vdd
    numa: bool = False  # two nodes, each with a CPU and half of the memory
    # A network on which only these ports of the host's loopback can be reached, or can reach the guest.
    api_port: int = 0  # is HOST_FROM_GUEST:443
    metrics_port: int = 0  # leads to the guest's 9750

    def numa_arguments(self) -> list[str]:
        arguments = []
        for node in range(2 if self.numa else 0):
            arguments += ["-object", f"memory-backend-ram,id=ram{node},size={self.memory_mb // 2}M"]
            arguments += ["-numa", f"node,nodeid={node},cpus={node},memdev=ram{node}"]
        return arguments

    def network_arguments(self) -> list[str]:
        routes = [f"guestfwd=tcp:{HOST_FROM_GUEST}:443-cmd:socat - TCP:127.0.0.1:{self.api_port}"] * bool(
            self.api_port
        )
        routes += [f"hostfwd=tcp:127.0.0.1:{self.metrics_port}-:9750"] * bool(self.metrics_port)
        netdev = ",".join(["user,id=network,restrict=on", *routes])
        return ["-netdev", netdev, "-device", "virtio-net-pci,netdev=network,romfile="] if routes else []


class Machine:
    def __init__(self, options: BootOptions) -> None:
        architecture = SYSTEMS[options.system].architecture
        board, tty = BOARDS[architecture]
        ports = f"console={tty}0 systemd.setenv=AGENT_TTY=/dev/{tty}1"
        product = (
            build("arm64") if architecture == "arm64" else REPOSITORY / (options.product or PRODUCT_BUILD)
        )
        image = build_image(options.system, options.flavour)
        slow_disk = build_slow_disk()
        self._folder = tempfile.TemporaryDirectory(prefix="reliefd-guest-")
        folder = Path(self._folder.name)
        self._console = folder / "console.log"
        self.serial, serial_end = socket.socketpair()
        monitor, monitor_end = socket.socketpair()

        # The order of the virtio disks makes them vda, vdb and vdc.
        disks = {
            "root": (image.root_disk, "nvme,serial=root"),
            "slow": (slow_disk, "virtio-blk-pci"),
            "spare": (make_sparse_file(folder / "spare.img", SPARE_DISK_MB), "virtio-blk-pci"),
            "payload": (build_payload(folder, product, architecture), "virtio-blk-pci"),
        }
        if options.extra_disk:
            disks["extra"] = (Path(options.extra_disk), "virtio-blk-pci")
        argv = [
            *("setpriv", "--pdeathsig", "KILL", *emulator_command(architecture)),
            *"-nodefaults -no-reboot -display none".split(),
            *f"{board} -accel tcg,thread=multi -smp 2 -m {options.memory_mb}".split(),
            *(
                "-kernel",
                str(image.kernel),
                "-append",
                " ".join([*KERNEL_COMMAND_LINE, ports, options.command_line]),
            ),
            *("-serial", "stdio"),
            *("-chardev", f"socket,id=agent,fd={serial_end.fileno()}", "-serial", "chardev:agent"),
            *("-chardev", f"socket,id=monitor,fd={monitor_end.fileno()}", "-mon", "monitor,mode=control"),
            *options.numa_arguments(),
            *options.network_arguments(),
        ]
        for name, (path, device) in disks.items():
            argv += ["-drive", f"id={name},file={path},if=none,format=raw,snapshot=on"]
            argv += ["-device", f"{device},drive={name}"]

        with serial_end, monitor_end, open(self._console, "w") as console:
            self._process = subprocess.Popen(
                argv,
                stdin=subprocess.DEVNULL,
                stdout=console,
                stderr=console,
                pass_fds=(serial_end.fileno(), monitor_end.fileno()),
            )
        with monitor:
            self._monitor = monitor.makefile("rw")

    def console_log(self) -> str:
        return self._console.read_text(errors="replace")

    def open_monitor(self) -> None:
        self._ask_monitor("qmp_capabilities")

    def set_disks_slow(self, slow: bool, names: tuple[str, ...] = ("slow", "spare")) -> None:
        limits = dict(NO_LIMITS)
        if slow:
            limits |= {"bps": SLOW_DISK_BYTES_PER_SECOND, "iops": SLOW_DISK_IOPS}
        for name in names:
            self._ask_monitor("block_set_io_throttle", device=name, **limits)

    def change_slow_disk(self, speed: float, burst_seconds: int) -> None:
        """With burst credit, it is twice as fast for that long."""
        rates = {"bps": int(speed * SLOW_DISK_BYTES_PER_SECOND), "iops": int(speed * SLOW_DISK_IOPS)}
        limits = NO_LIMITS | rates
        for name, rate in rates.items() if burst_seconds else ():
            limits |= {f"{name}_max": 2 * rate, f"{name}_max_length": burst_seconds}
        self._ask_monitor("block_set_io_throttle", device="slow", **limits)

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
        with suppress(OSError):  # a guest that died may have left a request unsent
            self._monitor.close()
        self.serial.close()
        self._folder.cleanup()

    def _ask_monitor(self, command: str, **arguments: object) -> None:
        print(json.dumps({"execute": command, "arguments": arguments}), file=self._monitor, flush=True)
        for message in map(json.loads, self._monitor):
            if "return" in message:
                return
            if "error" in message:
                raise RuntimeError(f"QEMU refused {command}: {message['error']}")
        raise RuntimeError(f"QEMU has exited:\n{self.console_log()}")
