"""A place for each device on a grid: the core in the first tier, and each hop in the next."""

from __future__ import annotations

from collections import defaultdict
from statistics import fmean

from sproxy.output.network.links import Network

Neighbors = dict[str, dict[str, None]]
#: So many of the best-connected devices are tried as the centre.
_CANDIDATES = 40
#: A device that shares this much of its neighbours with the centre, as a second spine does,
#: joins it in the first tier.
_TWIN = 0.6


def layout(network: Network) -> dict[str, tuple[int, float]]:
    """Each node's tier, and its place in the tier. Places in a tier are at least 1 apart."""
    neighbors: Neighbors = {name: {} for name in network.nodes}
    for link in network.links:
        if link.device != link.neighbor:
            neighbors[link.device][link.neighbor] = neighbors[link.neighbor][link.device] = None
    places: dict[str, tuple[int, float]] = {}
    start = 0.0
    for name in sorted(neighbors, key=lambda name: -len(neighbors[name])):
        if name not in places:
            island = _island(_core(name, neighbors), neighbors)
            places |= {node: (tier, start + place) for node, (tier, place) in island.items()}
            start += max(place for _, place in island.values()) + 1.25
    return places


def _walk(roots: list[str], neighbors: Neighbors) -> tuple[dict[str, int], dict[str, list[str]]]:
    """Breadth first: each node's distance from the roots, and the nodes that it leads to."""
    tiers, children = dict.fromkeys(roots, 0), defaultdict(list)
    queue = list(roots)
    for node in queue:
        for other in neighbors[node]:
            if other not in tiers:
                tiers[other] = tiers[node] + 1
                children[node].append(other)
                queue.append(other)
    return tiers, children


def _core(member: str, neighbors: Neighbors) -> list[str]:
    nodes = sorted(_walk([member], neighbors)[0], key=lambda node: -len(neighbors[node]))
    best = nodes[:_CANDIDATES]
    centre = min(best, key=lambda node: sum(_walk([node], neighbors)[0].values()))

    def is_twin(node: str) -> bool:
        ours, theirs = neighbors[centre].keys() - {node}, neighbors[node].keys() - {centre}
        return len(ours & theirs) >= max(3, _TWIN * len(ours | theirs))

    return [centre, *(node for node in best if node != centre and is_twin(node))]


def _island(roots: list[str], neighbors: Neighbors) -> dict[str, tuple[int, float]]:
    tiers, children = _walk(roots, neighbors)
    # The ends of the tree take a place each, in depth-first order, so that branches do not cross.
    places: dict[str, float] = {}
    stack = roots[::-1]
    while stack:
        node = stack.pop()
        stack += reversed(children[node])
        is_inner = any(tiers[other] > tiers[node] for other in neighbors[node])
        if not is_inner:
            places[node] = len(places)
    members = defaultdict(list)
    for node, tier in tiers.items():
        members[tier].append(node)
    for tier in sorted(members, reverse=True):
        for node in members[tier]:
            if node not in places:
                places[node] = fmean(places[n] for n in neighbors[node] if tiers[n] > tier)
        free = 0.0
        for node in sorted(members[tier], key=places.__getitem__):
            places[node] = max(places[node], free)
            free = places[node] + 1
    return {node: (tiers[node], places[node]) for node in tiers}
