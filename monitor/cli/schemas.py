"""JSON Schemas of the configuration and the published messages. `python -m monitor.cli.schemas FOLDER` writes them."""

import json
import sys
from pathlib import Path
from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from monitor.config.duration import Duration
from monitor.config.root import Config
from monitor.engine.messages import AlertMessage, SegmentThresholdMessage, ThresholdMessage


class _Generator(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def encode_default(self, dft: Any) -> Any:
        if isinstance(dft, list):
            return list(map(self.encode_default, dft))
        return str(dft) if isinstance(dft, Duration) else super().encode_default(dft)


def schemas() -> dict[str, str]:
    """The text of each, by file name."""
    documents = {"config": _config_schema()}
    for message in (ThresholdMessage, SegmentThresholdMessage, AlertMessage):
        schema = message.model_json_schema(mode="serialization", schema_generator=_Generator)
        kind = message.model_fields["type"].default.replace("_", "-")
        documents[f"{kind}-message"] = schema | {"required": [*schema["properties"]]}
    return {
        f"{name}.schema.json": json.dumps({"$schema": _Generator.schema_dialect, **schema}, indent=2) + "\n"
        for name, schema in documents.items()
    }


def _config_schema() -> dict[str, Any]:
    """With the short forms that validators expand, which pydantic cannot see."""
    schema = Config.model_json_schema(schema_generator=_Generator)
    kafka, model = (schema["$defs"][name] for name in ("KafkaConfig", "ModelConfig"))
    kafka["properties"]["brokers"]["type"] = ["array", "string"]
    kafka["properties"]["tls"]["anyOf"].append({"type": "boolean"})
    kafka["properties"]["confluent_options"]["additionalProperties"]["anyOf"].append({"type": "number"})
    model["properties"]["horizon"]["type"] = ["string", "integer"]  # 0 needs no unit
    model["required"].remove("threshold")
    model["anyOf"] = [{"required": ["threshold"]}, {"required": ["decisions"]}]
    return schema


if __name__ == "__main__":
    for file, text in schemas().items():
        Path(sys.argv[1], file).write_text(text, encoding="utf-8")
