"""Reads MLIR's generic form, which prints one operation to a line."""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator
from functools import cache
from typing import Any

from theformalera.core.triton.ir import Block, Module, Op, Region, Type
from theformalera.errors import Place, Unsupported

_STRING = r'"[^"\\]*(?:\\.[^"\\]*)*"'
_HEAD = re.compile(
    r'(?:(%[^=]*) = )?"([\w.]+)"\(([^)]*)\)(?:\[([^\]]*)\])?(?: <\{(.*?)\}>(?= [:({]))?'
)
_TAIL = re.compile(r"(?: \{(.*)\})? : \((.*?)\) -> (.*)")
_BLOCK = re.compile(r"(\^\w+)(?:\((.*)\))?:")
_TOKEN = re.compile(rf"{_STRING}|->|[,<>()\[\]{{}}]")
_NUMBER = re.compile(r"(-?[\d.]+(?:[eE][-+]?\d+)?|0x[\dA-Fa-f]+)(?: : (.*))?$")
_ESCAPE = re.compile(rb"\\([\dA-F]{2}|.)")
_TILE = re.compile(r"(?:tensor<((?:\d+x)*)(.*)>|((?:\d+x)+)(.*))")
_POINTER = re.compile(r"!tt\.(ptr|tensordesc)<(.*?)(?:, \d+)?>")
_ELEMENT = re.compile(r"[su]?i\d+|b?f\d+\w*")
_SPLAT = re.compile(r"dense<(.*)> : (.*)")
_ARRAY = re.compile(r"array<\w+(?:: (.*))?>")
_LOCATION = re.compile(rf"({_STRING})(?::(\d+):\d+)?|(#loc\d*)")
_LOWERED = ("!ttg.", "!ttng.")
"""Types that only Triton's passes bring in: shared memory and tokens."""
_FLOAT_FORMATS = {"f64": ("<Q", "<d"), "f32": ("<I", "<f"), "f16": ("<H", "<e")}


def _items(text: str) -> list[str]:
    """Split at the commas that are outside every bracket and string."""
    if "," not in text:
        return [text.strip()] if text.strip() else []
    items, depth, start = [], 0, 0
    for token in _TOKEN.finditer(text):
        mark = token.group()
        if mark == "," and depth == 0:
            items.append(text[start : token.start()].strip())
            start = token.end()
        elif len(mark) == 1:
            depth += (mark in "<([{") - (mark in ">)]}")
    return [item for item in (*items, text[start:].strip()) if item]


@cache
def _string(text: str) -> str:
    def unescape(match: re.Match[bytes]) -> bytes:
        return bytes.fromhex(match[1].decode()) if len(match[1]) == 2 else match[1]

    raw = _ESCAPE.sub(unescape, text[1:-1].encode())
    return raw.decode(errors="replace")


@cache
def parse_type(text: str) -> Type:
    if tile := _TILE.fullmatch(text):
        element, *encoding = _items(tile[2] or tile[4])
        inner = parse_type(element)
        shape = tuple(int(n) for n in (tile[1] or tile[3] or "").split("x") if n)
        return Type(inner.element, shape, inner.pointer, encoding="".join(encoding))
    if pointer := _POINTER.fullmatch(text):
        inner = parse_type(pointer[2])
        return Type(inner.element, (), True, inner.shape or None)
    if not _ELEMENT.fullmatch(text) and not text.startswith(_LOWERED):
        raise Unsupported(f"the IR type {text}")
    return Type(text)


@cache
def _types(text: str) -> tuple[Type, ...]:
    return tuple(map(parse_type, _items(text[1:-1] if text.startswith("(") else text)))


def _number(digits: str, kind: str) -> int | float:
    element = parse_type(kind).element if kind != "index" else "i64"
    if element[0] not in "fb":
        return int(digits, 0)
    if not digits.startswith("0x"):
        return float(digits)
    bits, element = (
        (int(digits, 16) << 16, "f32") if element == "bf16" else (int(digits, 16), element)
    )
    if element not in _FLOAT_FORMATS:
        raise Unsupported(f"the {element} constant {digits}")
    as_bits, as_float = _FLOAT_FORMATS[element]
    return struct.unpack(as_float, struct.pack(as_bits, bits))[0]


def _attribute(text: str) -> Any:
    if splat := _SPLAT.fullmatch(text):
        if splat[1].startswith("["):
            return [_attribute(f"{item} : {splat[2]}") for item in _items(splat[1][1:-1])]
        return _attribute(splat[1] if splat[1] in ("true", "false") else f"{splat[1]} : {splat[2]}")
    if array := _ARRAY.fullmatch(text):
        return [_attribute(item) for item in _items(array[1] or "")]
    if number := _NUMBER.match(text):
        return _number(number[1], number[2] or "i64")
    text = text.removeprefix("@")
    if text.startswith('"'):
        return _string(text)
    return {"true": True, "false": False}.get(text, text)


@cache
def _attributes(text: str | None) -> dict[str, Any]:
    pairs = (item.partition(" = ") for item in _items(text or ""))
    return {key: _attribute(value) if value else True for key, _, value in pairs}


def _result_names(text: str | None) -> tuple[str, ...]:
    if text and "," not in text and ":" not in text:
        return (text,)
    names: list[str] = []
    for item in _items(text or ""):
        name, _, count = item.partition(":")
        names += [f"{name}#{n}" for n in range(int(count))] if count else [name]
    return tuple(names)


@cache
def _signature(text: str) -> tuple[tuple[Type, ...], tuple[Type, ...], dict[str, Any]] | None:
    """What follows an operation's regions: its operands' and results' types, and attributes."""
    tail = _TAIL.match(text.removeprefix(")"))
    return None if tail is None else (_types(tail[2]), _types(tail[3]), _attributes(tail[1]))


def _block(label: str, arguments: list[str], ops: list[Op]) -> Block:
    pairs = [item.partition(" loc(")[0].partition(": ") for item in arguments]
    kinds = tuple(parse_type(kind) for _, _, kind in pairs)
    return Block(label, tuple(name for name, _, _ in pairs), kinds, tuple(ops))


class _Reader:
    def __init__(self, text: str) -> None:
        lines = [line.strip() for line in text.split("\n")]
        defined = (line[:-1].partition(" = loc(") for line in lines if line.startswith("#"))
        self.aliases = {alias: location for alias, _, location in defined}
        self.place = cache(self._place)
        self.number = 0
        """Of the line that was read last."""
        self.lines = self._code(lines)

    def _code(self, lines: list[str]) -> Iterator[str]:
        for number, line in enumerate(lines):
            if line and line[0] != "#":
                self.number = number
                yield line

    def _place(self, location: str) -> Place | None:
        """The first file and line that a location names, itself or through its first alias."""
        if location in self.aliases:
            return self.place(self.aliases[location])
        for file, line, alias in _LOCATION.findall(location):
            if line or alias:
                return _line(file, line) if line else self.place(self.aliases.get(alias, ""))
        return None

    def region(self) -> tuple[Region, str]:
        """Read blocks up to a closing brace. Return them, and the rest of that line."""
        blocks: list[tuple[str, list[str], list[Op]]] = []
        for line in self.lines:
            if line[0] == "}":
                return tuple(_block(*block) for block in blocks), line[1:]
            if line[0] == "^" and (header := _BLOCK.match(line)):
                blocks.append((header[1], _items(header[2] or ""), []))
                continue
            if not blocks:
                blocks.append(("^bb0", [], []))
            blocks[-1][2].append(self.op(line))
        raise Unsupported("IR that ends inside a region")

    def op(self, line: str) -> Op:
        head = _HEAD.match(line)
        if head is None:
            raise Unsupported(f"the IR line {line[:80]!r}")
        results, name, operands, successors, properties = head.groups()
        rest, regions = line[head.end() :], []
        while rest in (" ({", ", {"):
            region, rest = self.region()
            regions.append(region)
        rest, _, location = rest.rpartition(" loc(")
        if (signature := _signature(rest)) is None:
            raise Unsupported(f"the IR line {line[:80]!r}")
        return Op(
            name,
            tuple(operands.split(", ")) if operands else (),
            _result_names(results),
            signature[0],
            signature[1],
            _attributes(properties) | signature[2],
            tuple(regions),
            tuple(_items(successors)) if successors else (),
            self.place(location[:-1]),
            self.number,
        )


@cache
def _line(file: str, line: str) -> Place:
    return Place(_string(file), int(line))


def parse_module(text: str, parameters: tuple[str, ...]) -> Module:
    try:
        return _module(text, parameters)
    except (TypeError, ValueError, LookupError, struct.error, RecursionError) as error:
        raise Unsupported("IR that cannot be read") from error


def _module(text: str, parameters: tuple[str, ...]) -> Module:
    reader = _Reader(text)
    module = reader.op(next(reader.lines, ""))
    functions = [op for region in module.regions for block in region for op in block.ops]
    public = [f for f in functions if f.attributes.get("sym_visibility", "public") == "public"]
    if not public or any("sym_name" not in f.attributes or not f.regions for f in functions):
        raise Unsupported("an IR module that is not a kernel and its helpers")
    bodies = {f.attributes["sym_name"]: f.regions[0] for f in functions}
    return Module(public[0].attributes["sym_name"], parameters, bodies, text)
