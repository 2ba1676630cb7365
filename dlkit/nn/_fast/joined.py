"""One update for all the parameters, laid end to end in one array.

An update is a few array operations for each parameter: 4 for SGD with momentum, and 12 for Adam.
On a GPU, and in a small network, starting an operation takes longer than its arithmetic. These
rules treat every number alike, so they can run once over all the parameters.
"""

from copy import copy
from itertools import accumulate, pairwise
from typing import Any

from dlkit.backend import Array, array_module
from dlkit.nn.optimizers import SGD, Adam, Optimizer
from dlkit.nn.parameter import Gradients, Parameter


def can_join(optimizer: Optimizer, parameters: list[Parameter]) -> bool:
    """Whether the rule treats every number alike, and no two parameters share their memory."""
    alike = type(optimizer) in (SGD, Adam) and optimizer.decay_biases and not optimizer.max_norm
    owners = {id(p.data) for p in parameters if p.data.flags.owndata}
    return alike and len(owners) == len(parameters)


class Joined:
    """Takes the steps of `optimizer` for a model whose every step has the same parameters.

    From the first `step` until `split`, each parameter's `data` is a part of the one array. Its own
    array, and its entry in `optimizer.state`, are out of date meanwhile.
    """

    def __init__(self, optimizer: Optimizer) -> None:
        self.optimizer = optimizer
        self.own: dict[Parameter, Array] = {}  # each joined parameter's own array

    def step(self, grads: Gradients) -> None:
        if self.own or self._join(list(grads)):
            self.twin.step({self.whole: _end_to_end([grads[p] for p in self.own])})
        else:
            self.optimizer.step(grads)

    def split(self) -> None:
        """Give each parameter its own array back, and bring it and the optimiser up to date."""
        if not self.own:
            return
        states: list[dict[str, Any]] = [{} for _ in self.own]
        for name, value in self.twin.state[self.whole].items():
            parts = self._parts(value) if _is_array(value) else [value] * len(states)
            for state, part in zip(states, parts, strict=True):
                state[name] = part
        self.optimizer.state.update(zip(self.own, states, strict=True))
        for parameter, array in self.own.items():
            array[...] = parameter.data
            parameter.data = array
        self.own = {}

    def _join(self, parameters: list[Parameter]) -> bool:
        """Join them, unless they differ in type or in their past, as after unfreezing a layer."""
        states = [self.optimizer.state.get(p, {}) for p in parameters]
        kinds = [
            (p.data.dtype, {name: None if _is_array(v) else v for name, v in state.items()})
            for p, state in zip(parameters, states, strict=True)
        ]
        if len(kinds) < 2 or any(kind != kinds[0] for kind in kinds):
            return False
        self.whole = copy(parameters[0])
        self.whole.data = _end_to_end([p.data for p in parameters])
        self.twin = copy(self.optimizer)
        self.twin.state = {
            self.whole: {
                name: _end_to_end([state[name] for state in states]) if _is_array(v) else v
                for name, v in states[0].items()
            }
        }
        self.own = {p: p.data for p in parameters}
        for parameter, part in zip(parameters, self._parts(self.whole.data), strict=True):
            parameter.data = part
        return True

    def _parts(self, whole: Array) -> list[Array]:
        ends = pairwise(accumulate((array.size for array in self.own.values()), initial=0))
        return [whole[i:j].reshape(p.shape) for (i, j), p in zip(ends, self.own, strict=True)]


def _end_to_end(arrays: list[Array]) -> Array:
    return array_module(arrays[0]).concatenate([array.ravel() for array in arrays])


def _is_array(value: Any) -> bool:
    return hasattr(value, "shape")
