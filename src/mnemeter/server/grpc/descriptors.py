"""The messages of membrane.proto, in a private pool so that they cannot clash with Membrane's client."""

from __future__ import annotations

from collections.abc import Mapping, MutableSequence
from functools import cache
from importlib.resources import files
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory, struct_pb2
from google.protobuf.message import Message

SERVICE = "membrane.v1.MembraneService"

Json = dict[str, Any]


@cache
def _pool() -> Any:
    pool = descriptor_pool.DescriptorPool()
    pool.AddSerializedFile(struct_pb2.DESCRIPTOR.serialized_pb)
    compiled = files("mnemeter.server.grpc").joinpath("membrane.binpb").read_bytes()
    for file in descriptor_pb2.FileDescriptorSet.FromString(compiled).file:
        pool.AddSerializedFile(file.SerializeToString())
    return pool


def methods() -> dict[str, tuple[Any, Any]]:
    """The request and response class of each call."""
    return {
        method.name: (_class(method.input_type.name), _class(method.output_type.name))
        for method in _pool().FindServiceByName(SERVICE).methods
    }


def build(name: str, fields: Json) -> Any:
    return json_format.ParseDict(fields, _class(name)())


def _class(name: str) -> Any:
    return message_factory.GetMessageClass(_pool().FindMessageTypeByName(f"membrane.v1.{name}"))


def unpack(value: Any) -> Any:
    """The fields that are set, as JSON values. Protobuf's own converter turns 64-bit integers into text."""
    if isinstance(value, Message):
        fields = {field.name: unpack(item) for field, item in value.ListFields()}
        return _json_value(fields) if value.DESCRIPTOR.full_name.startswith("google.protobuf.") else fields
    if isinstance(value, Mapping):
        return {key: unpack(value[key]) for key in sorted(value)}  # a map's order differs between runs
    return [unpack(item) for item in value] if isinstance(value, MutableSequence) else value


def _json_value(fields: Json) -> Any:
    """What a Value, Struct or ListValue holds."""
    if not fields or "null_value" in fields:
        return None
    ((kind, held),) = fields.items()
    if kind == "number_value" and held.is_integer() and abs(held) <= 2**53:
        return int(held)
    return {"struct_value": {}, "list_value": []}[kind] if held is None else held
