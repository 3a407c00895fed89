"""Records what PyTorch and NumPy give, in answers.jsonl, for tests/unit/train/test_op_answers.c.

The ONNX node cases cover ONNX's ops on everyday values. These are the other ops, the extreme
values, and the gradients at ties and zeros, which finite differences cannot check.
"""

import json
import math
from pathlib import Path

import numpy as np
import torch
from torch import tensor
from torch.nn import functional

TYPES = {"float32": "f32", "float64": "f64", "float16": "f16", "bfloat16": "bf16"}
TYPES |= {"int32": "i32", "int64": "i64", "uint8": "u8", "bool": "bool"}
INF, NAN, BIG = math.inf, math.nan, 2**62 + 1
lines = []


def describe(x):
    def number(value):
        if not isinstance(value, float):
            return int(value)
        if not math.isfinite(value):
            return str(value)
        return value if x.dtype == torch.float64 else float(f"{value:.8g}")

    values = [number(value) for value in x.flatten().tolist()]
    return [TYPES[str(x.dtype).removeprefix("torch.")], list(x.shape), values]


def case(op, function, *inputs, constants=(), slopes=True, **attrs):
    """`constants` follow the inputs. The gradient that arrives is 1, 2, 3..."""
    inputs = [x.clone().requires_grad_(slopes and x.dtype == torch.float32) for x in inputs]
    results = function(*inputs)
    results = [torch.as_tensor(y) for y in (results if isinstance(results, tuple) else [results])]
    line = {"op": op, "attrs": attrs, "in": [describe(x) for x in inputs]}
    line["constants"] = [describe(torch.as_tensor(x)) for x in constants]
    line["out"] = [describe(y) for y in results]
    if (y := results[0]).requires_grad:
        y.backward(torch.arange(1, y.numel() + 1).reshape(y.shape).to(y.dtype))
        line["slopes"] = [describe(x.grad) if x.requires_grad else None for x in inputs]
    lines.append(json.dumps(line, separators=(",", ":")))


def data(*shape):
    return torch.randint(-12, 13, shape) / 4


def arithmetic():
    wide = tensor([-100.0, -20, -3, -0.5, 0, 1e-6, 0.5, 3, 20, 100])
    for op in ["Sigmoid", "Tanh", "Softplus", "Softsign", "Mish", "Gelu", "Elu", "Selu", "Celu"]:
        case(op, getattr(functional, op.lower()), wide)
    case("Gelu", lambda x: functional.gelu(x, approximate="tanh"), wide, approximate="tanh")
    case("HardSwish", functional.hardswish, wide[(wide.abs() != 3)])
    case("LeakyRelu", functional.leaky_relu, wide)
    case("Abs", torch.abs, wide)
    case("Square", torch.square, wide)
    odd = tensor([NAN, -INF, INF, 0, 1e38, -1])
    for op in ["Relu", "Sigmoid", "Tanh", "IsNaN", "IsInf"]:
        case(op, getattr(torch, op.lower()), odd, slopes=False)
    case("Max", torch.maximum, odd, odd.flip(0), slopes=False)
    case("Min", torch.minimum, odd, odd.flip(0), slopes=False)
    case("Max", torch.maximum, tensor([1.0, 2, 3]), tensor(2.0))
    case("Min", torch.minimum, tensor([1.0, 2, 3]), tensor(2.0))
    case("Clip", lambda x: x.clamp(-3, 0.5), wide, constants=[-3.0, 0.5])
    case("Clip", lambda x: x.clamp(3, 0.5), odd, constants=[3.0, 0.5], slopes=False)
    halves = tensor([-2.5, -1.5, -0.5, 0.49999997, 0.5, 1.5, 2.5])
    case("Round", torch.round, halves, slopes=False)
    away = (halves.sign() * (halves.double().abs() + 0.5).floor()).float()
    case("RoundHalfAway", lambda _: away, halves, slopes=False)
    case("Pow", torch.pow, tensor([0.0, 0, 2, 0.5]), tensor([0.0, 2, 0, -1.5]))
    case("Mod", torch.remainder, tensor([5.5, -5.5, 5.5, -4]), tensor([2.0, 2, -2, 2]))
    case("Scale", lambda x: -2.5 * x, data(4), alpha=-2.5)
    case("Axpy", lambda x, y: y.add(x, alpha=0.5), data(2, 3), data(3), alpha=0.5)
    for dtype in [torch.float16, torch.bfloat16, torch.float64]:
        case("Div", torch.div, data(5).to(dtype), tensor(3, dtype=dtype))


def integers():
    a, b = tensor([BIG, -BIG, -(2**63), 2**63 - 1, -7]), tensor([BIG - 1, 3, 2, -1, 2])
    for op in ["Add", "Sub", "Mul", "Less", "Greater"]:
        case(op, getattr(torch, op.lower()), a, b)
        case(op, getattr(torch, op.lower()), a.to(torch.uint8), b.to(torch.uint8))
    case("Equal", torch.eq, a, b)
    case("Max", torch.maximum, a, b)
    case("Div", lambda x, y: x.div(y, rounding_mode="trunc"), a, b)
    case("Mod", torch.remainder, a, b)
    case("Mod", torch.fmod, a, b, fmod=1)
    with np.errstate(all="ignore"):
        tops, bottoms = tensor([5, -(2**63)]), tensor([0, -1])
        case("Div", lambda x, y: x.numpy() // y.numpy(), tops, bottoms)
        case("Mod", lambda x, y: x.numpy() % y.numpy(), tops, bottoms)
    case("Pow", torch.pow, tensor([3, -3, 2, -1, 1, 0, 7]), tensor([39, 41, -1, -3, -2, 0, 64]))
    case("Abs", torch.abs, a)
    case("Neg", torch.neg, a)
    case("Cast", lambda x: x.int(), a, to=6)
    case("Cast", lambda x: x.bool(), tensor([0, 0.25, NAN]), to=9, slopes=False)
    case("ReduceSum", torch.sum, a, keepdims=0)
    case("ReduceProd", torch.prod, b, keepdims=0)
    case("ArgMax", torch.argmax, tensor([BIG - 1, BIG, BIG - 2]), keepdims=0)
    case("MatMul", torch.matmul, a, b)
    case("CumSum", lambda x: x.cumsum(0), a, constants=[0])
    ends = [BIG, BIG - 8, -3]
    case("Range", lambda: tensor(list(range(*ends))), constants=ends)


def reductions():
    ties = tensor([[1.0, 3, 3], [0, 2, 4], [0, 0, 5], [0, 0, 0]])
    for op, function in {
        "ReduceMax": torch.amax,
        "ReduceMin": torch.amin,
        "ReduceProd": torch.prod,
        "ReduceL1": lambda x, axis: x.norm(1, axis),
        "ReduceL2": lambda x, axis: x.norm(2, axis),
        "ReduceLogSumExp": torch.logsumexp,
    }.items():
        case(op, lambda x, f=function: f(x, -1), ties, constants=[[-1]], keepdims=0)
    odd = tensor([[1, NAN, 2], [-INF, -INF, -INF], [1000, 999, INF], [1000, 999, 0]])
    for op, function in {
        "ReduceMax": torch.amax,
        "ReduceMin": torch.amin,
        "ReduceLogSumExp": torch.logsumexp,
    }.items():
        case(op, lambda x, f=function: f(x, 1, True), odd, constants=[[1]], slopes=False)
    case("ArgMin", lambda x: x.argmin(1, True), odd, axis=1, slopes=False)
    case("LogSoftmax", lambda x: x.log_softmax(-1), tensor([[1e4, 1e4 + 1, -INF]]))
    many = torch.randperm(60).reshape(20, 3).float()
    for k, largest in [(7, 1), (20, 0), (0, 1)]:
        best = lambda x, k=k, largest=largest: tuple(x.topk(k, 0, bool(largest)))  # noqa: E731
        case("TopK", best, many, constants=[[k]], axis=0, largest=largest)


def products():
    case("Dot", torch.dot, data(5), data(5))
    gemv = lambda a, x, y: y.addmv(a.T, x, alpha=0.5, beta=2)  # noqa: E731
    case("Gemv", gemv, data(3, 2), data(3), data(2), transA=1, alpha=0.5, beta=2.0)
    case("Gemv", torch.mv, data(3, 2), data(2))
    for a, b in [((2, 1, 2, 3), (3, 3, 2)), ((3,), (2, 3, 2)), ((2, 3), (1, 1, 3, 2))]:
        case("MatMul", torch.matmul, data(*a), data(*b))
    case("Tensordot", torch.tensordot, data(2, 3, 2), data(3, 2, 4))
    case("Tensordot", lambda a, b: torch.tensordot(a, b, 0), data(2), data(3), axes=0)
    crossed = lambda a, b: torch.tensordot(a, b, ([1, 0], [0, 2]))  # noqa: E731
    case("Tensordot", crossed, data(2, 3, 2), data(3, 4, 2), axes_a=[1, 0], axes_b=[0, -1])
    cosine = functional.cosine_similarity
    case("CosineSimilarity", lambda a, b: cosine(a, b, -1), data(3, 4), data(4))
    case("CosineSimilarity", cosine, torch.zeros(1, 2), data(1, 2), slopes=False)
    for equation, *shapes in [
        ("iii", (2, 2, 2)),
        ("ijij->ji", (2, 3, 2, 3)),
        ("bA", (2, 3)),
        ("ij,jk,kl->li", (2, 3), (3, 2), (2, 4)),
        ("...ij, ...jk", (2, 1, 2, 3), (3, 3, 1)),
        ("i...,i...->...", (2, 3), (1, 2, 1)),
        ("...i->i", (2, 2, 3)),
        ("i,i,i->i", (3,), (3,), (1,)),
        (",ij->j", (), (2, 3)),
    ]:
        einsum = lambda *x, e=equation: torch.einsum(e, *x)  # noqa: E731
        case("Einsum", einsum, *(data(*shape) for shape in shapes), equation=equation)


def indexing():
    x, rows, updates = data(3, 2), tensor([2, 0, 2, -1]), data(4, 2).abs() + 1
    case("ChooseRowElement", lambda m, i: m[range(3), i], x, tensor([1, 0, -1]))
    for name, combine in {
        "none": lambda _, update: update,
        "add": torch.add,
        "sub": torch.sub,
        "mul": torch.mul,
        "div": torch.div,
    }.items():

        def scatter(x, indices, updates, combine=combine):
            slices = list(x)
            for index, update in zip(indices.tolist(), updates, strict=True):
                slices[index] = combine(slices[index], update)
            return torch.stack(slices)

        case("ScatterUpdate", scatter, x, rows, updates, reduction=name)
        if name == "mul":
            case("ScatterUpdate", scatter, x, rows, torch.eye(4, 2).flip(0), reduction=name)
    for repeats in [tensor(2), tensor([3, 0])]:
        case(
            "Repeat", lambda x, r=repeats: x.repeat_interleave(r, 1), x, constants=[repeats], axis=1
        )
    case("Tile", lambda x: x.repeat(2, 3), x, constants=[[2, 3]])
    for mode in ["reflect", "edge", "wrap"]:
        pad = lambda x, m=mode: np.pad(x.numpy(), [(7, 1), (0, 3)], m)  # noqa: E731
        case("Pad", pad, x, constants=[[7, 0, 1, 3]], mode=mode, slopes=False)
    case("Pad", lambda x: functional.pad(x, [2, -1, -1, 1]), x, constants=[[-1, 2, 1, -1]])
    backwards = [[2**63 - 1], [-(2**63)], [0], [-2]]
    case("Slice", lambda x: x.flip(0)[::2], x, constants=backwards)
    case("Slice", lambda x: x[:1], x, constants=[[0], [3], [0], [2**63 - 1]])
    case("NonZero", lambda: np.array(np.nonzero(x.numpy() > 0)), constants=[x > 0])


def empty_and_scalar():
    empty, none = torch.zeros(2, 0), torch.zeros(0, dtype=torch.int64)
    case("Mul", torch.mul, empty, data(2, 1))
    case("Exp", torch.exp, data())
    case("ReduceSum", lambda x: x.sum(1, True), empty, constants=[[1]])
    case("ReduceProd", lambda x: x.prod(1, True), empty, constants=[[1]])
    case("ReduceMean", lambda x: x.mean(0, True), empty, constants=[[0]])
    case("ReduceMean", torch.mean, data())
    case("ReduceMax", lambda x: x.numpy().max(initial=-INF), empty, keepdims=0, slopes=False)
    case("Softmax", lambda x: x.softmax(-1), empty)
    case("MatMul", torch.matmul, empty, empty.T)
    case("Einsum", lambda a, b: a @ b.T, empty, empty, equation="ik,jk")
    case("Concat", lambda *x: torch.cat(x, 1), empty, data(2, 2), axis=1)
    case("Transpose", torch.t, empty)
    case("Transpose", torch.t, data())
    case("Gather", lambda x, i: x[i], data(3, 2), none)
    case("Pad", lambda x: functional.pad(x, [1, 1]), empty, constants=[[0, 1, 0, 1]])
    case("Slice", lambda x: x, empty, constants=[[-1], [-9], [1], [-1]])
    case("Tile", lambda x: x.repeat(0), data(2), constants=[[0]])
    case("CumSum", lambda x: x.cumsum(1), empty, constants=[1])


if __name__ == "__main__":
    torch.manual_seed(0)
    for record in [arithmetic, integers, reductions, products, indexing, empty_and_scalar]:
        record()
    Path(__file__).with_name("answers.jsonl").write_text("\n".join(lines) + "\n")
