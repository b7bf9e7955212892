"""Checks that docs/masking.md is enough to mask and unmask in another language.

mask() and unmask() follow that page, not the extension's source. The tests compare them with the
page's test values and with the server. Run this from the project's root, with DATABASE_URL naming
a UTF8 database that has the extension.
"""

import hashlib
import os
import random
import re
import unittest
from pathlib import Path
from uuid import UUID

import psycopg
from nacl.bindings import crypto_shorthash_siphash24

MAX_ID = 2**63 - 1
MAX_SCOPE_BYTES = 1000
VERSION = 0b0100
VARIANT = 0b10


def bits(number, high, low):
    return number >> low & (1 << high - low + 1) - 1


def siphash(message, key):
    return int.from_bytes(crypto_shorthash_siphash24(message, key), "big")


def derive_keys(key):
    """Returns tag_key and pad_key."""
    return [hashlib.blake2b(label, key=key, digest_size=16).digest()
            for label in (b"idgen mask tag", b"idgen mask pad")]


def tag_of(id_, scope, tag_key):
    return bits(siphash(id_.to_bytes(8, "big") + scope.encode(), tag_key), 58, 0)


def pad_of(tag, pad_key):
    return bits(siphash(tag.to_bytes(8, "big"), pad_key), 62, 0)


def mask(id_, scope, key):
    tag_key, pad_key = derive_keys(key)
    tag = tag_of(id_, scope, tag_key)
    body = id_ ^ pad_of(tag, pad_key)
    return UUID(int=bits(tag, 58, 11) << 80 | VERSION << 76 | bits(tag, 10, 0) << 65
                | bits(body, 62, 62) << 64 | VARIANT << 62 | bits(body, 61, 0))


def unmask(uuid, scope, key):
    """Returns the ID, or None if the UUID is no mask under this scope and key."""
    number = uuid.int
    if bits(number, 79, 76) != VERSION or bits(number, 63, 62) != VARIANT:
        return None
    tag_key, pad_key = derive_keys(key)
    tag = bits(number, 127, 80) << 11 | bits(number, 75, 65)
    body = bits(number, 64, 64) << 62 | bits(number, 61, 0)
    id_ = body ^ pad_of(tag, pad_key)
    return id_ if tag_of(id_, scope, tag_key) == tag else None


class PageTest(unittest.TestCase):
    KEY = bytes(range(32))

    def setUp(self):
        section = Path("docs/masking.md").read_text("utf-8").split("### Test values")[1]
        rows = [[cell.strip(" `") for cell in line.split("|")[1:-1]]
                for line in re.findall(r"^\| [`\d].*", section, re.MULTILINE)]
        self.steps = dict(row for row in rows if len(row) == 2)
        self.masks = [(int(row[0]), row[1], UUID(row[2])) for row in rows if len(row) != 2]
        self.assertGreaterEqual(len(self.masks), 6)

    def test_masks(self):
        for id_, scope, uuid in self.masks:
            with self.subTest(id=id_, scope=scope):
                self.assertEqual(mask(id_, scope, self.KEY), uuid)
                self.assertEqual(unmask(uuid, scope, self.KEY), id_)

    def test_intermediate_values(self):
        id_, scope, _ = self.masks[0]
        tag_key, pad_key = derive_keys(self.KEY)
        tag = tag_of(id_, scope, tag_key)
        pad = pad_of(tag, pad_key)
        self.assertEqual(self.steps, {
            "tag_key": tag_key.hex(), "pad_key": pad_key.hex(),
            "tag": f"{tag:016x}", "pad": f"{pad:016x}", "body": f"{id_ ^ pad:016x}"})


def random_scope(rng, size):
    """Returns a text of exactly size bytes, in characters of one to four bytes."""
    text = "".join(rng.choices("aZ0 '\\\n\u00df\u0301\u20ac\u8a9e\U0001f511", k=size))
    scope = text.encode()[:size].decode(errors="ignore")
    return scope + "x" * (size - len(scope.encode()))


def random_cases():
    """Returns (ID, scope, key) triples with every length of ID and of scope."""
    rng = random.Random(1)
    ids = [id_ for width in range(63) for id_ in (2**width - 1, 2**width)] + [MAX_ID]
    ids += [rng.getrandbits(width) for width in range(1, 64) for _ in range(60)]
    return [(id_, random_scope(rng, n % (MAX_SCOPE_BYTES + 1)), rng.randbytes(32))
            for n, id_ in enumerate(ids)]


class ServerTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.cases = random_cases()
        cls.connection = psycopg.connect(os.environ["DATABASE_URL"], autocommit=True)
        cls.addClassCleanup(cls.connection.close)

    def server_mask(self, *arguments):
        query = "SELECT snowflake_mask(%s::bigint, %s, %s)"
        return self.connection.execute(query, arguments).fetchone()[0]

    def server_unmask(self, *arguments):
        query = "SELECT snowflake_unmask(%s, %s, %s)"
        return self.connection.execute(query, arguments).fetchone()[0]

    def assert_both_refuse(self, *arguments):
        self.assertIsNone(unmask(*arguments), arguments)
        self.assertIsNone(self.server_unmask(*arguments), arguments)

    def test_each_side_unmasks_the_other(self):
        for case in self.cases:
            id_, scope, key = case
            ours, theirs = mask(*case), self.server_mask(*case)
            self.assertEqual(ours, theirs, case)
            self.assertEqual(unmask(theirs, scope, key), id_, case)
            self.assertEqual(self.server_unmask(ours, scope, key), id_, case)

    def test_altered_uuid(self):
        for n, (id_, scope, key) in enumerate(self.cases):
            altered = UUID(int=mask(id_, scope, key).int ^ 1 << n % 128)
            self.assert_both_refuse(altered, scope, key)

    def test_other_scope_or_key(self):
        for (id_, scope, key), (_, other_scope, other_key) in zip(self.cases, self.cases[1:]):
            uuid = mask(id_, scope, key)
            self.assert_both_refuse(uuid, other_scope, key)
            self.assert_both_refuse(uuid, scope, other_key)


if __name__ == "__main__":
    unittest.main()
