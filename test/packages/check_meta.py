"""usage: check_meta.py ARCHIVE VERSION

Checks an archive's META.json against the PGXN Meta Spec 1.0.0, for which Debian has no
validator. It knows only the fields that idgen uses, and rejects the others.
"""

import json
import re
import sys
import zipfile

archive = zipfile.ZipFile(sys.argv[1])
version = sys.argv[2]
folder = f"idgen-{version}/"


def matching(pattern):
    return lambda value: isinstance(value, str) and re.fullmatch(pattern, value)


is_semver = matching(r"((0|[1-9]\d*)\.){2}(0|[1-9]\d*)(-[0-9A-Za-z.-]+)?")


def is_our_version(value):
    return is_semver(value) and value == version


def is_in_archive(path):
    return f"{folder}{path}" in archive.namelist()


def are_tags(value):
    return isinstance(value, list) and all(map(matching(r"[^/\\\x00-\x1f\x7f]{1,255}"), value))


FIELDS = {
    "name": matching("idgen"),
    "abstract": matching(".+"),
    "description": matching(".+"),
    "version": is_our_version,
    "maintainer": matching(r".+ <\S+@\S+>"),
    "license": matching("postgresql"),
    "provides": {
        "idgen": {"file": is_in_archive, "docfile": is_in_archive, "version": is_our_version}
    },
    "prereqs": {"runtime": {"requires": {"PostgreSQL": is_semver}}},
    "tags": are_tags,
    "meta-spec": {"version": matching(r"1\.0\.0")},
}


def faults(path, rule, value):
    if callable(rule):
        if not rule(value):
            yield f"{path} cannot be {json.dumps(value)}"
    elif not isinstance(value, dict) or value.keys() != rule.keys():
        yield f"{path} must have exactly these keys: {', '.join(rule)}"
    else:
        for key in rule:
            yield from faults(f"{path}/{key}", rule[key], value[key])


meta = json.loads(archive.read(folder + "META.json"))
sys.exit("\n".join(faults("META.json", FIELDS, meta)) or None)
