"""Describes a block or loop so that it can be found again after earlier steps have been removed."""

from __future__ import annotations

import itertools
import json
from typing import Any, Dict, Iterator, NamedTuple

from ..tvm_api import tvm_module

# A block is {"block": NAME, "nth": N}. A loop has its `loop` name, its `depth`, and `over`: each
# block directly under it, with the axes of that block which the loop runs along.
Place = Dict[str, Any]


class Block(NamedTuple):
    name: str
    handle: Any
    lookup: str  # Python that gives the handle


class Loop(NamedTuple):
    block: Block
    handles: list[Any]  # of all the block's loops
    depth: int


def _realizes_under(statement: Any) -> Iterator[Any]:
    if hasattr(statement, "iter_values"):
        yield statement
        return
    parts = [getattr(statement, each, None) for each in ("body", "then_case", "else_case")]
    for each in [*getattr(statement, "seq", ()), *parts]:
        if each is not None:
            yield from _realizes_under(each)


def _axes_by_block(loop: Any) -> dict[str, list[int]]:
    variables_in = tvm_module("tirx.analysis", "tir.analysis").undefined_vars
    return {
        str(realize.block.name_hint): [
            axis
            for axis, value in enumerate(realize.iter_values)
            if any(each.same_as(loop.loop_var) for each in variables_in(value))
        ]
        for realize in _realizes_under(loop)
    }


def _shared_start(first: str, second: str) -> int:
    return sum(1 for _ in itertools.takewhile(lambda pair: pair[0] == pair[1], zip(first, second)))


class Places:
    """The blocks and loops that a schedule has at one moment."""

    def __init__(self, schedule: Any) -> None:
        self._schedule = schedule
        getter = "get_sblock" if hasattr(schedule, "get_sblock") else "get_block"
        root = Block("root", getattr(schedule, getter)("root"), f'sch.{getter}("root")')
        found = list(self._blocks_from(root))
        names = [each.name for each in found]
        self._blocks = [
            each._replace(lookup=f"sch.{getter}({json.dumps(each.name)})")
            if names.count(each.name) == 1
            else each
            for each in found
        ]

    def _blocks_from(self, block: Block) -> Iterator[Block]:
        yield block
        for index, child in enumerate(self._schedule.get_child_blocks(block.handle)):
            name = str(self._schedule.get(child).name_hint)
            lookup = f"sch.get_child_blocks({block.lookup})[{index}]"
            yield from self._blocks_from(Block(name, child, lookup))

    def _named(self, name: str) -> list[Block]:
        """If there is none, those that it came from or became: `x` for `x_rf`, and the reverse."""
        related = [
            each
            for each in self._blocks
            if f"{name}_".startswith(f"{each.name}_") or each.name == f"{name}_update"
        ]
        nearest = min(related, key=lambda each: abs(len(each.name) - len(name)), default=None)
        return [each for each in related if nearest and each.name == nearest.name]

    def describe(self, handle: Any) -> Place:
        node = self._schedule.get(handle)
        if hasattr(node, "name_hint"):
            alike = [self._schedule.get(each.handle) for each in self._named(str(node.name_hint))]
            nth = [each.same_as(node) for each in alike].index(True)
            return {"block": str(node.name_hint), "nth": nth}
        depth, parent = 0, self._schedule.get_sref(handle).parent
        while hasattr(parent.stmt, "loop_var"):
            depth, parent = depth + 1, parent.parent
        return {"loop": str(node.loop_var.name), "depth": depth, "over": _axes_by_block(node)}

    def find_block(self, place: Place) -> Block:
        alike = self._named(place["block"])
        return alike[min(place["nth"], len(alike) - 1)]

    def find_loop(self, place: Place, lean: int) -> Loop:
        """If it is gone, the most like it; with a `lean` of -1 or 1, the outermost or innermost."""
        choices = []
        for name, axes in place["over"].items():
            for block in self._named(name):
                handles = list(self._schedule.get_loops(block.handle))
                for depth, handle in enumerate(handles):
                    node = self._schedule.get(handle)
                    own_name, own_axes = str(node.loop_var.name), _axes_by_block(node)[block.name]
                    shared = _shared_start(own_name, place["loop"])
                    is_along = bool(set(axes) & set(own_axes)) or axes == own_axes
                    is_same = is_along and own_name == place["loop"]
                    leaning = 0 if is_same else lean * depth
                    distance = abs(depth - place["depth"])
                    score = (is_same, is_along, leaning, shared, block.name == name, -distance)
                    if is_along or shared:
                        choices.append((score, Loop(block, handles, depth)))
        return max(choices, key=lambda each: each[0])[1]
