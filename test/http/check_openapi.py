"""Holds real answers against an OpenAPI description, and prints what differs.

Standard input is JSON, with the "description" and a list of "exchanges".
"""
import json
import re
import sys

import jsonschema

given = json.load(sys.stdin)
description = given["description"]


def resolved(node):
    if isinstance(node, list):
        return [resolved(item) for item in node]
    if not isinstance(node, dict):
        return node
    if "$ref" not in node:
        return {key: resolved(value) for key, value in node.items()}
    target = description
    for key in node["$ref"].split("/")[1:]:
        target = target[key]
    return resolved(target)


description = resolved(description)
responses = {
    (path, method.upper(), int(status)): response
    for path, item in description["paths"].items()
    for method, operation in item.items() if method != "parameters"
    for status, response in operation["responses"].items()
}
unseen = set(responses)


def described_response(exchange):
    url = exchange["path"].partition("?")[0]
    method, status = exchange["method"], int(exchange["status"])
    paths = [path for path in description["paths"] if re.fullmatch(re.sub("{.*}", ".*", path), url)]

    # A path or method that is not described must be refused, with a problem.
    if not paths or method.lower() not in description["paths"][paths[0]]:
        assert status == (405 if paths else 404), f"status {status}"
        return description["components"]["responses"]["BadRequest"]
    unseen.discard((paths[0], method, status))
    return responses[paths[0], method, status]


def check(exchange):
    response = described_response(exchange)
    for name, header in response["headers"].items():
        value = exchange["headers"][name.lower()]
        is_number = header["schema"]["type"] == "integer"
        jsonschema.validate(int(value) if is_number else value, header["schema"])
    media_type = exchange["headers"]["content-type"].partition(";")[0]
    body = json.loads(exchange["content"]) if media_type.endswith("json") else exchange["content"]
    jsonschema.Draft202012Validator(response["content"][media_type]["schema"]).validate(body)


for exchange in given["exchanges"]:
    try:
        check(exchange)
    except (AssertionError, KeyError, jsonschema.ValidationError) as error:
        print(f"{exchange['method']} {exchange['path']}: {repr(error)[:200]}")
for response in sorted(unseen):
    print("never seen:", *response)
print(len(given["exchanges"]), "answers checked")
