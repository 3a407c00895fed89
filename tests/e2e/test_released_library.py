"""The C API and its binary layout stay as they were released."""

import re
import subprocess

import pytest
from conftest import ROOT
from pycparser import c_ast, c_generator, c_parser
from released import hold

pytestmark = pytest.mark.slow

HEADERS = sorted((ROOT / "include/pixmill").glob("*.h"))
INCLUDES = "".join(f"#include <pixmill/{path.name}>\n" for path in HEADERS)
STANDARD_TYPES = ("bool", "size_t", "uint8_t", "int32_t", "uint32_t", "int64_t", "uint64_t")
# The library allocates these, so they may grow although they carry no size.
OWNED = {
    *("px_batch", "px_custom_call", "px_op_backward", "px_op_call", "px_prediction"),
    *("px_device_entry", "px_sample_info"),
}
WORD = 8


def output_of(*command, text=None):
    return subprocess.run(command, input=text, check=True, stdout=subprocess.PIPE, text=True).stdout


def declarations(folder):
    for name in ("stdbool.h", "stddef.h", "stdint.h"):
        (folder / name).touch()
    prelude = "".join(f"typedef int {name};\n" for name in STANDARD_TYPES)
    command = ("cc", "-E", "-P", "-nostdinc", f"-I{folder}", f"-I{ROOT}/include")
    source = output_of(*command, "-D__attribute__(x)=", "-", text=prelude + INCLUDES)
    return c_parser.CParser().parse(source).ext[len(STANDARD_TYPES) :]


def type_of(node):
    """As C, without the names of the declaration and its parameters."""

    def forget_names(part):
        if isinstance(part, c_ast.TypeDecl):
            part.declname = None
        for child in part:
            forget_names(child)

    forget_names(node)
    return c_generator.CGenerator().visit(c_ast.Typename(None, [], None, node.type))


def evaluate(expressions, folder):
    prints = "".join(f'printf("%lld\\n", (long long)({text}));\n' for text in expressions)
    source = f"#include <stdio.h>\n{INCLUDES}int main(void) {{\n{prints}}}\n"
    output_of("cc", f"-I{ROOT}/include", "-xc", "-", "-o", folder / "values", text=source)
    return dict(zip(expressions, map(int, output_of(folder / "values").split()), strict=True))


def place_of(struct, member):
    return f"offsetof({struct}, {member.name})", f"sizeof((({struct} *)0)->{member.name})"


def layout(struct, members, values):
    size = values[f"sizeof({struct})"]
    if members[0].name != "size" and struct not in OWNED:
        yield f"struct {struct} has {size} bytes"
    unused = set(range(size))
    for member in members:
        start, length = (values[text] for text in place_of(struct, member))
        unused -= set(range(start, start + length))
        yield f"struct {struct} at {start:03}: {member.name}, {type_of(member)}"
    # Older callers leave anything in the padding, so no later member may lie there.
    for word in sorted({at // WORD for at in unused}):
        gap = [at for at in sorted(unused) if at // WORD == word]
        yield f"struct {struct} at {gap[0]:03}: {len(gap)} bytes of padding"


def api(folder):
    structs, constants = {}, ["PX_NO_LABEL", "PX_NO_VALUE"]
    for node in declarations(folder):
        inner = getattr(node.type, "type", node.type)
        if isinstance(inner, c_ast.Enum):
            constants += [item.name for item in inner.values.enumerators]
            if node.name:
                yield f"type {node.name}: enum"
        elif isinstance(inner, c_ast.Struct) and inner.decls:
            structs[node.name] = inner.decls
        else:
            kind = "type" if isinstance(node, c_ast.Typedef) else "function"
            yield f"{kind} {node.name}: {type_of(node)}"
    places = [text for name in structs for one in structs[name] for text in place_of(name, one)]
    values = evaluate([*constants, *places, *(f"sizeof({name})" for name in structs)], folder)
    yield from (f"constant {name} = {values[name]}" for name in constants)
    for name, members in structs.items():
        yield from layout(name, members, values)
    for path in HEADERS:
        yield f"header <pixmill/{path.name}>"
        macros = re.findall(r"^#define (PX_\w*[A-Z]\(.*?\))", path.read_text(), re.MULTILINE)
        yield from (f"macro {macro}" for macro in macros)


def test_the_c_api_is_the_released_one(tmp_path):
    hold("library", api(tmp_path))


def test_a_released_line_cannot_be_recorded_away(tmp_path, monkeypatch):
    monkeypatch.setenv("PIXMILL_RECORD", "1")
    hold("facts", ["b", "a"], tmp_path)
    with pytest.raises(AssertionError, match=r"no longer true:\s+b"):
        hold("facts", ["a", "c"], tmp_path)
    monkeypatch.delenv("PIXMILL_RECORD")
    with pytest.raises(AssertionError, match=r"make record`:\s+c"):
        hold("facts", ["a", "b", "c"], tmp_path)
    assert (tmp_path / "facts.txt").read_text() == "a\nb\n"
