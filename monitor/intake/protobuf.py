"""Protobuf to JSON, by the types of a descriptor set. It needs the `protobuf` extra."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import msgspec
from google.protobuf import json_format, message_factory
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.descriptor_pb2 import FileDescriptorSet
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message import DecodeError

from monitor.config.inputs import ProtobufConfig
from monitor.errors import UsageError
from monitor.intake.framing import Wanted, frame_of, shortest_decimal, within
from monitor.intake.rejections import Rejection

Convert = Callable[[Any], Any]

_MAKE_ONE = "write one with protoc --include_imports --descriptor_set_out=FILE"


class ProtobufFormat:
    """A bare message is of the configured type. A frame says which type of that type's file its message is."""

    def __init__(self, config: ProtobufConfig, wanted: Wanted) -> None:
        self._wanted, self._pool = wanted, DescriptorPool()
        try:
            files = FileDescriptorSet.FromString(config.descriptor_set.read_bytes()).file
            for file in files:
                self._pool.Add(file)
            self._bare = self._pool.FindMessageTypeByName(config.message)
        except OSError as error:
            raise UsageError(f"{config.descriptor_set}: {error.strerror}") from None
        except DecodeError:
            raise UsageError(f"{config.descriptor_set}: not a descriptor set; {_MAKE_ONE}") from None
        except TypeError as error:
            raise UsageError(f"{config.descriptor_set}: {error}; {_MAKE_ONE}") from None
        except KeyError:
            names = [f"{file.package}.{own.name}".lstrip(".") for file in files for own in file.message_type]
            known = ", ".join(name for name in names if not name.startswith("google.protobuf.")) or "none"
            raise UsageError(f"{config.descriptor_set}: no message {config.message}; it has {known}") from None
        [self._file] = [file for file in files if file.name == self._bare.file.name]
        self._members = cache(self._wanted_members)
        self._reader_at = cache(self._reader)

    def texts(self, messages: Sequence[bytes | None]) -> list[bytes | Rejection | None]:
        return [message and self._text(index, message) for index, message in enumerate(messages)]

    def _text(self, index: int, message: bytes) -> bytes | Rejection:
        if message[:1] == b"{":  # as Protobuf it would begin a group, which proto3 does not have
            return message
        try:
            frame = frame_of(message)
            indexes, content = _split_indexes(message[len(frame) :]) if frame else (None, message)
            parse, convert = self._reader_at(indexes)
            return msgspec.json.encode(convert(parse(content)))
        except IndexError:
            return Rejection(index, "bad_protobuf", f"its frame names no message type of {self._file.name}")
        except (DecodeError, json_format.Error, ValueError, TypeError, RecursionError) as error:
            return Rejection(index, "bad_protobuf", str(error))

    def _reader(self, indexes: tuple[int, ...] | None) -> tuple[Convert, Convert]:
        kind = self._bare
        if indexes is not None:
            name, types = self._file.package, self._file.message_type
            for position in indexes:
                name, types = f"{name}.{types[position].name}", types[position].nested_type
            kind = self._pool.FindMessageTypeByName(name.lstrip("."))
        return message_factory.GetMessageClass(kind).FromString, self._message(kind, self._wanted)

    def _message(self, kind: Any, wanted: Wanted) -> Convert:
        """The library's own conversion is several times slower, and takes every field."""
        if kind.full_name == "google.protobuf.Timestamp":
            return lambda time: time.seconds * 1_000_000 + time.nanos // 1000
        if kind.file.package == "google.protobuf":  # wrappers, Struct and Any have JSON forms of their own
            return partial(json_format.MessageToDict, preserving_proto_field_name=True, descriptor_pool=self._pool)

        def convert(message: Any) -> dict[str, Any]:
            members = {}
            for key, name, may_be_unset, inner in self._members(kind, wanted):
                if not may_be_unset or message.HasField(name):
                    members[key] = inner(getattr(message, name)) if inner else getattr(message, name)
            return members

        return convert

    def _wanted_members(self, kind: Any, wanted: Wanted) -> list[tuple[str, str, bool, Convert | None]]:
        """A path may name a field as the .proto file does, or as its JSON does."""
        named = {keys[0] for keys in wanted if keys}
        return [
            (key, field.name, field.has_presence, self._field(field, inner))
            for field in kind.fields
            for key in {field.name} | ({field.json_name} & named)
            if (inner := within(wanted, key))
        ]

    def _field(self, field: Any, wanted: Wanted) -> Convert | None:
        """None if the value needs no conversion."""
        if field.message_type and field.message_type.GetOptions().map_entry:
            of_value = self._field(field.message_type.fields_by_name["value"], within(wanted, None))
            return lambda pairs: {str(key): of_value(pairs[key]) if of_value else pairs[key] for key in pairs}
        one = self._value(field, wanted)
        if not field.is_repeated:
            return one
        return (lambda values: list(map(one, values))) if one else list

    def _value(self, field: Any, wanted: Wanted) -> Convert | None:
        if field.message_type:
            return self._message(field.message_type, wanted)
        if field.enum_type:
            names = {value.number: value.name for value in reversed(field.enum_type.values)}
            return lambda number: names.get(number, number)
        return shortest_decimal if field.type == FieldDescriptor.TYPE_FLOAT else None


def _split_indexes(framed: bytes) -> tuple[tuple[int, ...], bytes]:
    """After the frame come a count and the type's place in its file, as zigzag varints. A count of 0 means (0,)."""
    if framed[0] == 0:
        return (0,), framed[1:]
    numbers, number, shift = [], 0, 0
    for end, byte in enumerate(framed[:64], 1):
        number, shift = number | (byte & 0x7F) << shift, shift + 7
        if byte < 0x80:
            numbers.append(number >> 1)
            number, shift = 0, 0
            if len(numbers) > max(numbers[0], 1):
                return tuple(numbers[1:]), framed[end:]
    raise IndexError
