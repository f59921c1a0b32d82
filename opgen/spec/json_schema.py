"""The JSON Schema of a spec, which gives editors completion."""

from opgen.spec import keys, spaces
from opgen.spec.fields import Schema, either, list_of


def json_schema() -> Schema:
    names = ("schema", *keys.FORWARD_NAMES, *keys.BACKWARD_NAMES)
    named = either(*({"required": [name]} for name in names))
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "opgen spec",
        **either(list_of({"$ref": "#/definitions/entry"}), keys.SETTINGS.schema),
        "definitions": {
            "entry": {**keys.ENTRY.schema, **named},
            "space": spaces.SCHEMA,
        },
    }
