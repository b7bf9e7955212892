"""Tests the outbox consumer of docs/snowflakes.md.

clients.pl creates that page's tables, and checks that POLL and deliver_batch() are its text.
"""

import os
import unittest
from unittest.mock import patch

import psycopg

POLL = """SELECT id, message FROM outbox
          WHERE id > %(last_seen)s AND id <= snowflake_watermark(%(last_seen)s)
          ORDER BY id LIMIT 100"""


def deliver_batch(connection, name, publish):
    with connection.transaction():
        [last_seen] = connection.execute(
            "SELECT last_seen FROM consumers WHERE name = %s FOR UPDATE", [name]
        ).fetchone()
        rows = connection.execute(POLL, {"last_seen": last_seen}).fetchall()
        for row_id, message in rows:
            publish(row_id, message)
        if rows:
            connection.execute(
                "UPDATE consumers SET last_seen = %s WHERE name = %s", [rows[-1][0], name]
            )
    return len(rows)


# A poll can get an earlier watermark when another transaction ends, such as autovacuum's.
MAX_POLLS = 100


def connect(**options):
    if "POOLED" in os.environ:
        options["prepare_threshold"] = None
    return psycopg.connect(os.environ["DATABASE_URL"], **options)


def write(connection, message, count=1):
    """Returns the new rows, in the order of their IDs."""
    return sorted(connection.execute(
        "INSERT INTO outbox (message) SELECT %s FROM generate_series(1, %s) RETURNING id, message",
        [message, count]))


class OutboxTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        # All tests share the consumer, so that psycopg comes to prepare its statements.
        cls.consumer, cls.slow, cls.writer = connect(), connect(), connect(autocommit=True)
        for connection in cls.consumer, cls.slow, cls.writer:
            cls.addClassCleanup(connection.close)

    def setUp(self):
        self.addCleanup(self.slow.rollback)
        self.writer.execute("DELETE FROM outbox")
        self.writer.execute("UPDATE consumers SET last_seen = DEFAULT")
        self.published = []

    def publish(self, row_id, message):
        self.published.append((row_id, message))

    def place(self):
        return self.writer.execute("SELECT last_seen FROM consumers").fetchone()[0]

    def next_batch(self, publish=None):
        """Polls until there are rows, and returns their number."""
        for _ in range(MAX_POLLS):
            if count := deliver_batch(self.consumer, "mailer", publish or self.publish):
                return count
        self.fail("no row came")

    def assert_nothing_comes(self):
        for _ in range(3):
            self.assertEqual(deliver_batch(self.consumer, "mailer", self.publish), 0)

    def write_out_of_order(self):
        """Returns three rows in the order of their IDs. The second is not yet committed."""
        rows = write(self.writer, "first") + write(self.slow, "slow") + write(self.writer, "fast")
        self.assertEqual(rows, sorted(rows))
        return rows

    def test_lower_id_that_commits_later(self):
        rows = self.write_out_of_order()
        self.assertEqual(self.next_batch(), 1)
        self.assert_nothing_comes()
        self.slow.commit()
        self.assertEqual(self.next_batch(), 2)
        self.assert_nothing_comes()
        self.assertEqual(self.published, rows)

    def test_that_row_is_lost_without_the_watermark(self):
        first, _, fast = self.write_out_of_order()
        with patch(f"{__name__}.POLL", POLL.replace("<= snowflake_watermark", "> ")):
            self.next_batch()
            self.slow.commit()
            self.assert_nothing_comes()
        self.assertEqual(self.published, [first, fast])

    def test_batch_comes_again_if_publish_raises(self):
        def fail_at_second_row(*row):
            if row == rows[1]:
                raise ConnectionError
            self.publish(*row)

        [(earlier_id, _)] = write(self.writer, "earlier")
        self.next_batch()
        self.published.clear()
        rows = write(self.writer, "retried", 3)
        with self.assertRaises(ConnectionError):
            self.next_batch(fail_at_second_row)
        self.assertEqual(self.place(), earlier_id)
        self.assertEqual(self.next_batch(), 3)
        self.assertEqual(self.published, rows[:1] + rows)
        self.assertEqual(self.place(), rows[-1][0])

    def test_several_batches(self):
        rows = write(self.writer, "bulk", 250)
        self.assertEqual([self.next_batch() for _ in range(3)], [100, 100, 50])
        self.assert_nothing_comes()
        self.assertEqual(self.published, rows)
        self.assertEqual(self.place(), rows[-1][0])


if __name__ == "__main__":
    unittest.main()
