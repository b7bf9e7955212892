"""IDs through psycopg 3, with results in text and in binary by turns."""

from itertools import cycle

import psycopg
from psycopg.types import TypeInfo
from psycopg.types.numeric import Int8BinaryLoader, IntLoader

from samples import DATABASE_URL, POOLED, SAMPLES, report_ids, report_order

options = {"prepare_threshold": None} if POOLED else {}
conn = psycopg.connect(DATABASE_URL, autocommit=True, **options)

info = TypeInfo.fetch(conn, "snowflake")
info.register(conn)
conn.adapters.register_loader(info.oid, IntLoader)
conn.adapters.register_loader(info.oid, Int8BinaryLoader)

for (id, customer, token, link), binary in zip(SAMPLES, cycle([False, True])):
    conn.execute(
        "INSERT INTO orders VALUES (%s, %s, %s, %s)", [id, customer, token, [id, customer]])
    for condition, value in [
        ("id = %s", id),
        ("customer = %s", customer),
        ("token = %s", token),
        ("id = snowflake_unmask(%s, 'orders')", link),
    ]:
        for row in conn.execute(f"SELECT * FROM orders WHERE {condition}", [value], binary=binary):
            report_order(*row)

customer = conn.execute("INSERT INTO customers DEFAULT VALUES RETURNING id").fetchone()
order = conn.execute("INSERT INTO orders (customer) VALUES (%s) RETURNING *", customer).fetchone()
report_order(*order)

batch = [id for id, in conn.execute("SELECT snowflake_batch(%s)", [1000])]
report_ids(batch)
conn.close()
