"""Holds the stand-in to GitHub's own OpenAPI description."""

import json
from functools import cache

import jsonschema

from helm_tools.shared.paths import write_atomically
from tests.support.programs import TOOLS

SOURCE = TOOLS / "node/node_modules/@octokit/openapi/generated/api.github.com.json"
_KEPT = ("$ref", "type", "enum", "required", "additionalProperties", "maxLength", "format")
_BLANKS = {"string": "", "integer": 0, "number": 0, "boolean": False}


@cache
def _description():
    """The whole takes seconds to load, so the part that matters is kept beside it."""
    assert SOURCE.exists(), "@octokit/openapi is not installed; run scripts/test"
    trimmed = TOOLS / f"github-openapi-{SOURCE.stat().st_size}.json"
    if not trimmed.exists():
        write_atomically(trimmed, json.dumps(_trim(json.loads(SOURCE.read_bytes()))))
    return json.loads(trimmed.read_bytes())


def _trim(whole):
    def body(message):
        if "$ref" in message:
            message = whole["components"]["responses"][message["$ref"].rpartition("/")[2]]
        return _json_schema(message.get("content", {}).get("application/json", {}).get("schema", {}))

    def parameter(item):
        return whole["components"]["parameters"][item["$ref"].rpartition("/")[2]] if "$ref" in item else item

    operations = {
        f"{verb.upper()} {path}": {
            "query": [parameter(item)["name"] for item in operation.get("parameters", ())],
            "request": body(operation.get("requestBody", {})),
            **{status: body(reply) for status, reply in operation["responses"].items()},
        }
        for path, verbs in whole["paths"].items()
        for verb, operation in verbs.items()
        if path.startswith(("/repos/", "/user"))
    }
    schemas = whole["components"]["schemas"]
    return operations | {
        f"#/components/schemas/{name}": _json_schema(schema)
        for name, schema in schemas.items()
        if not name.startswith("webhook")
    }


def _json_schema(schema):
    """OpenAPI 3.0 writes `nullable`, and its `oneOf` alternatives overlap."""
    result = {key: schema[key] for key in _KEPT if key in schema}
    if isinstance(result.get("additionalProperties"), dict):
        result["additionalProperties"] = True
    if "properties" in schema:
        result["properties"] = {name: _json_schema(inner) for name, inner in schema["properties"].items()}
    if "items" in schema:
        result["items"] = _json_schema(schema["items"])
    for source, key in (("allOf", "allOf"), ("anyOf", "anyOf"), ("oneOf", "anyOf")):
        if source in schema:
            result[key] = [_json_schema(inner) for inner in schema[source]]
    return {"anyOf": [result, {"type": "null"}], "nullable": True} if schema.get("nullable") else result


@cache
def _schema(route, part):
    def inline(value):
        if isinstance(value, dict) and "$ref" in value:
            return inline(_description()[value["$ref"]])
        if isinstance(value, dict):
            return {key: inline(inner) for key, inner in value.items()}
        return [inline(inner) for inner in value] if isinstance(value, list) else value

    assert route in _description(), f"GitHub has no route {route}"
    assert part in _description()[route], f"GitHub does not answer {route} with {part}"
    return inline(_description()[route][part])


def _filled(schema, value):
    """`value` with a blank for each required field that the stand-in has no opinion on."""
    if isinstance(value, list):
        return [_filled(_shape(schema, value).get("items", {}), item) for item in value]
    if not isinstance(value, dict) or "properties" not in (schema := _shape(schema, value)):
        return value
    fields = schema["properties"]
    assert set(value) <= set(fields), f"GitHub has no fields {set(value) - set(fields)}"
    blanks = {name: _blank(fields.get(name, {})) for name in schema.get("required", ()) if name not in value}
    return blanks | {name: _filled(fields[name], inner) for name, inner in value.items()}


def _shape(schema, value):
    """Of a schema's alternatives the one that fits best, with its parts joined."""
    if "allOf" in schema:
        parts = [_shape(part, value) for part in schema["allOf"]]
        fields = {name: inner for part in parts for name, inner in part.get("properties", {}).items()}
        return {
            "properties": fields,
            "required": [name for part in parts for name in part.get("required", ())],
        }
    if "anyOf" not in schema or "properties" in schema:
        return schema

    def misfit(shape):
        fields = shape.get("properties", {})
        tags = fields.get("type", {}).get("enum")
        wrong_tag = bool(tags) and value.get("type") not in tags
        return (
            not fields,
            wrong_tag,
            len(set(value) - set(fields)),
            len(set(shape.get("required", ())) - set(value)),
        )

    shapes = [_shape(alternative, value) for alternative in schema["anyOf"]]
    return min(shapes, key=misfit) if isinstance(value, dict) else shapes[0]


def _blank(schema):
    if schema.get("nullable"):
        return None
    if "enum" in schema:
        return schema["enum"][0]
    if "anyOf" in schema:
        return _blank(schema["anyOf"][0])
    if schema.get("format") == "date-time":
        return "2020-01-01T00:00:00Z"
    return _BLANKS.get(schema.get("type"), [] if schema.get("type") == "array" else _filled(schema, {}))


def check_request(route, query, body):
    unknown = set(query) - set(_schema(route, "query"))
    assert not unknown, f"{route} takes no {unknown}"
    if body is not None:
        schema = _schema(route, "request")
        _filled(schema, body)
        jsonschema.Draft7Validator(schema).validate(body)


@cache
def checked_reply(route, status, text):
    """The reply in full, as JSON. Any route may answer 403 or 404, whether or not that is written down."""
    described = str(status) in _description().get(route, ()) or status not in (403, 404)
    schema = _schema(route, str(status)) if described else _schema("GET /user", "403")
    reply = _filled(schema, json.loads(text))
    jsonschema.Draft7Validator(schema).validate(reply)
    return json.dumps(reply)
