"""Checks that docs/reference.md is enough to make and read masks and slugs in another language.

The functions follow that page, not the extension's source. The tests compare them with the
page's test values and with the server. Run this from the project's root, with DATABASE_URL naming
a UTF8 database that has the extension.
"""

import hashlib
import os
import random
import re
import string
import unittest
from pathlib import Path
from uuid import UUID

import psycopg
from nacl.bindings import crypto_shorthash_siphash24, crypto_shorthash_siphashx24

MAX_ID = 2**63 - 1
MAX_SCOPE_BYTES = 1000
VERSION = 0b0100
VARIANT = 0b10
BASE62 = string.digits + string.ascii_uppercase + string.ascii_lowercase


def bits(number, high, low):
    return number >> low & (1 << high - low + 1) - 1


def siphash(message, key):
    return int.from_bytes(crypto_shorthash_siphash24(message, key), "big")


def derive(label, key):
    return hashlib.blake2b(label, key=key, digest_size=16).digest()


def derive_keys(key):
    """Returns tag_key and pad_key."""
    return derive(b"idgen mask tag", key), derive(b"idgen mask pad", key)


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


def run_rounds(rounds, number, scope, key):
    scope_key = crypto_shorthash_siphashx24(scope.encode(), derive(b"idgen slug", key))
    high, low = bits(number, 62, 32), bits(number, 31, 0)
    for round_ in rounds:
        half = high if round_ % 2 else low
        hashed = siphash(round_.to_bytes(4, "big") + half.to_bytes(4, "big"), scope_key)
        if round_ % 2:
            low ^= bits(hashed, 31, 0)
        else:
            high ^= bits(hashed, 62, 32)
    return high << 32 | low


def to_slug(id_, scope, key):
    number = run_rounds(range(6), id_, scope, key)
    return "".join(BASE62[number // 62**place % 62] for place in reversed(range(11)))


def from_slug(slug, scope, key):
    """Returns the ID, or None if no ID has this slug."""
    number = sum(BASE62.index(digit) * 62**place for place, digit in enumerate(reversed(slug)))
    return run_rounds(reversed(range(6)), number, scope, key) if number <= MAX_ID else None


def values_of(kind):
    """Returns the page's steps by name, and its (ID, scope, result) triples."""
    page = Path("docs/reference.md").read_text("utf-8")
    section = page.split(f"### Test values of {kind}")[1].split("\n#")[0]
    rows = [[cell.replace("`", "").strip() for cell in line.split("|")[1:-1]]
            for line in re.findall(r"^\| [`\d].*", section, re.MULTILINE)]
    return (dict(row for row in rows if len(row) == 2),
            [(int(row[0]), row[1], row[2]) for row in rows if len(row) != 2])


class PageTest(unittest.TestCase):
    KEY = bytes(range(32))

    def setUp(self):
        self.steps, masks = values_of("masks")
        self.masks = [(id_, scope, UUID(uuid)) for id_, scope, uuid in masks]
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

    def test_slugs(self):
        steps, slugs = values_of("slugs")
        self.assertGreaterEqual(len(slugs), 6)
        for id_, scope, slug in slugs:
            self.assertEqual(to_slug(id_, scope, self.KEY), slug)
            self.assertEqual(from_slug(slug, scope, self.KEY), id_)

        id_, scope, _ = slugs[0]
        slug_key = derive(b"idgen slug", self.KEY)
        self.assertEqual(steps, {
            "slug_key": slug_key.hex(),
            "scope_key": crypto_shorthash_siphashx24(scope.encode(), slug_key).hex(),
            "high ‖ low after round 0": f"{run_rounds([0], id_, scope, self.KEY):016x}",
            "high ‖ low after round 5": f"{run_rounds(range(6), id_, scope, self.KEY):016x}"})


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

    def test_slugs_and_made_up_ones(self):
        rng = random.Random(2)
        query = "SELECT snowflake_to_slug(%s::bigint, %s, %s), snowflake_from_slug(%s, %s, %s)"
        for id_, scope, key in self.cases:
            made_up = "".join(rng.choices(BASE62, k=11))
            self.assertEqual(
                self.connection.execute(query, (id_, scope, key, made_up, scope, key)).fetchone(),
                (to_slug(id_, scope, key), from_slug(made_up, scope, key)))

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
