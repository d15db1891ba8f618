"""Lists a code object's instructions independently of the layout of its source."""

import dis
import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import pairwise
from types import CodeType

_PADDING = ("NOP", "NOT_TAKEN", "EXTENDED_ARG")
_LOCAL_ACCESS = re.compile("(?:LOAD|STORE)_FAST")


def walk_instructions(code: CodeType) -> Iterator[dis.Instruction]:
    """Yield the instructions of `code` and of the functions and classes that it defines."""
    for instruction in dis.get_instructions(code):
        is_nested = isinstance(instruction.argval, CodeType)
        yield from walk_instructions(instruction.argval) if is_nested else [instruction]


def normalize_bytecode(code: CodeType) -> tuple[list[list[object]], list[list[int]]]:
    """Return the instructions and exception handlers of `code`, without line numbers or padding."""
    bytecode = dis.Bytecode(code)
    instructions = [instruction for instruction in bytecode if instruction.opname not in _PADDING]
    line_number_offsets = {
        load.offset for load, store in pairwise(instructions) if store.argval == "__firstlineno__"
    }
    operations = [
        (instruction, name, argument)
        for instruction in instructions
        if instruction.offset not in line_number_offsets
        for name, argument in _split_instruction(instruction)
    ]
    offsets = [instruction.offset for instruction, _, _ in operations]
    return (
        [
            [name, bisect_left(offsets, argument) if instruction.opcode in dis.hasjump else argument]
            for instruction, name, argument in operations
        ],
        [
            [bisect_left(offsets, offset) for offset in (handler.start, handler.end, handler.target)]
            for handler in bytecode.exception_entries  # type: ignore[attr-defined]
        ],
    )


def _split_instruction(instruction: dis.Instruction) -> Iterator[tuple[str, int]]:
    """The compiler fuses two accesses to local variables into one instruction if they share a line."""
    names = _LOCAL_ACCESS.findall(instruction.opname)
    if len(names) == 2:
        yield from zip(names, instruction.argval, strict=True)
    else:
        yield instruction.opname.removesuffix("_BORROW"), instruction.argval
