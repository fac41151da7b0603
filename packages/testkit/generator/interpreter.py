"""Runs a case's program on PyTorch. Names map by rule, and the spelling folder holds the few that cannot."""

import re
from typing import NamedTuple

import torch

from spelling import REFERENCES, TRANSLATIONS


class Ref(NamedTuple):
    slot: int
    path: list


class Callback(NamedTuple):
    outer: int
    program: dict


def from_json(fields):
    """Undoes the tags that `serialize` in program.ts adds."""
    if "$slot" in fields:
        return Ref(fields["$slot"], fields["path"])
    if "$outer" in fields:
        return Callback(fields["$outer"], fields["program"])
    if "$lookup" in fields:
        return fields["$lookup"].__getitem__
    if "$int" in fields:
        return int(fields["$int"])
    return float(fields["$float"]) if "$float" in fields else fields


def snake_case(name):
    return name if name[0].isupper() else re.sub("[A-Z]", lambda letter: "_" + letter[0].lower(), name)


def member(owner, key):
    if key.isdigit():
        return owner[int(key)]
    return owner[snake_case(key)] if isinstance(owner, dict) else getattr(owner, snake_case(key))


def flatten(value):
    """Tensors in order. A plain number, or a list of them, counts as a float64 tensor."""
    if isinstance(value, torch.Tensor):
        return [value]
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, (list, tuple)) and any(type(item) not in (int, float) for item in value):
        return [leaf for item in value for leaf in flatten(item)]
    return [torch.tensor(value, dtype=torch.float64)]


def load(module, state, leaves):
    """Loads the state strictly, and puts each parameter in the place of the input that it came from."""
    if not state:
        assert not list(module.parameters()), "the row gives no state"
        return
    module.to(leaves[next(iter(state.values()))].dtype)
    module.load_state_dict({key: leaves[i] for key, i in state.items()})
    assert list(state) == list(module.state_dict()), "the state is not in PyTorch's order"
    for key, parameter in module.named_parameters():
        leaves[state[key]] = parameter.requires_grad_(leaves[state[key]].requires_grad)


def run(case, inputs):
    """Gives the outputs, and for each input the tensor whose gradient stands for it."""
    leaves = list(inputs)
    special = TRANSLATIONS | REFERENCES.get(case.get("departure"), {})
    return flatten(execute(case, [torch, *inputs], special, leaves)), leaves


def execute(program, slots, special, leaves):
    def resolve(value):
        if isinstance(value, Callback):
            size = value.program["inputs"] + 1
            return lambda *args: execute(value.program, [*slots[: value.outer], *args][:size], special, leaves)
        if isinstance(value, Ref):
            found = slots[value.slot]
            for key in value.path:
                found = member(found, key)
            return found
        if isinstance(value, list):
            return [resolve(item) for item in value]
        if isinstance(value, dict):
            return {snake_case(key): resolve(item) for key, item in value.items()}
        is_dtype = isinstance(value, str) and re.fullmatch(r"bool|b?float\d+|u?int\d+", value)
        return getattr(torch, value) if is_dtype else value

    for call in program["calls"]:
        slot, (*path, name) = call["target"]
        args = resolve(call["args"])
        if call["kind"] == "set":
            owner = resolve(Ref(slot, path))
            slots.append((dict.__setitem__ if isinstance(owner, dict) else setattr)(owner, snake_case(name), args[0]))
            continue
        options = args.pop() if args and isinstance(args[-1], dict) else {}
        if name in special:
            receiver = [resolve(Ref(slot, path))] if slot > 0 else []
            slots.append(special[name](*receiver, *args, **options))
        else:
            slots.append(resolve(call["target"])(*args, **options))
        if len(slots) - 1 == program.get("module", {}).get("slot"):
            load(slots[-1], program["module"]["state"], leaves)
    return resolve(program.get("result"))
