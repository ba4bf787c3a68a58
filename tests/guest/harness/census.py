"""A census of a crowded node, as reliefd would send it."""

import json
import uuid


def workload(number: int) -> list[object]:
    uid = str(uuid.UUID(int=number)).replace("-", "_")
    pod = f"/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod{uid}.slice"
    figures = [1_500_000 + number] * 6
    return [
        f"{pod}/cri-containerd-{number:064x}.scope",
        f"shop/web-{number}",
        "app",
        figures,
        7,
        8,
        9,
        0,
        False,
    ]


def census(workloads: list[list[object]]) -> bytes:
    reactions = {"buckets": [{"within_usec": 5000, "count": 1}], "count": 1, "sum_usec": 4000}
    message = {"type": "census", "release": "1", "reactions": reactions, "workloads": workloads}
    return json.dumps(message, separators=(",", ":")).encode() + b"\n"
