"""Protobuf types for tests, built without protoc."""

from google.protobuf import message_factory, struct_pb2, text_format, timestamp_pb2, wrappers_pb2
from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet

IMPORTS = [
    FileDescriptorProto.FromString(own.DESCRIPTOR.serialized_pb) for own in (struct_pb2, timestamp_pb2, wrappers_pb2)
]
SHOP = text_format.Parse(
    """
    name: "shop.proto" package: "shop" syntax: "proto3"
    dependency: ["google/protobuf/struct.proto", "google/protobuf/timestamp.proto", "google/protobuf/wrappers.proto"]
    message_type {
      name: "Scored"
      field {number: 1 name: "id" type: TYPE_STRING}
      field {number: 2 name: "score" type: TYPE_FLOAT}
      field {number: 3 name: "ts" type_name: ".google.protobuf.Timestamp"}
      field {number: 4 name: "region" type: TYPE_STRING}
      field {number: 5 name: "amount" type_name: ".google.protobuf.DoubleValue"}
      field {number: 6 name: "by_class" type_name: ".shop.Scored.ByClassEntry" label: LABEL_REPEATED}
      field {number: 7 name: "extra" type_name: ".google.protobuf.Struct"}
      field {number: 8 name: "rows" type_name: ".shop.Scored" label: LABEL_REPEATED}
      field {number: 9 name: "features" type: TYPE_FLOAT label: LABEL_REPEATED}
      field {number: 10 name: "body" type: TYPE_BYTES}
      nested_type {
        name: "ByClassEntry" options {map_entry: true}
        field {number: 1 name: "key" type: TYPE_STRING}
        field {number: 2 name: "value" type: TYPE_FLOAT}
      }
    }
    message_type {
      name: "Review"
      nested_type {
        name: "Closed"
        field {number: 1 name: "payment_id" type: TYPE_INT64}
        field {number: 2 name: "verdict" type_name: ".shop.Verdict" type: TYPE_ENUM}
      }
      field {number: 1 name: "id" type: TYPE_STRING}
      field {number: 2 name: "label" type: TYPE_BOOL}
    }
    enum_type {name: "Verdict" value {name: "GENUINE" number: 0} value {name: "FRAUD" number: 1}}
    """,
    FileDescriptorProto(),
)
DESCRIPTOR_SET = FileDescriptorSet(file=[*IMPORTS, SHOP]).SerializeToString()

_CLASSES = message_factory.GetMessages([*IMPORTS, SHOP])
Scored, Review = _CLASSES["shop.Scored"], _CLASSES["shop.Review"]
