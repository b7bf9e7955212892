"""The input and output of a Python client; clients.pl describes them."""

import os
import sys
from uuid import UUID

DATABASE_URL = os.environ["DATABASE_URL"]
POOLED = "POOLED" in os.environ
SAMPLES = [
    (int(id), int(customer), UUID(token), UUID(link))
    for id, customer, token, link in (sample.split(",") for sample in sys.argv[1:])
]


def digits(id):
    assert isinstance(id, int), repr(id)
    return str(id)


def report_order(id, customer, token, related):
    assert isinstance(token, UUID), repr(token)
    array = "" if related is None else "{" + ",".join(map(digits, related)) + "}"
    print(digits(id), digits(customer), token, array, sep="|")


def report_ids(ids):
    print(*map(digits, ids))
