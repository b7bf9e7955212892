"""IDs through asyncpg, which uses the binary protocol."""

import asyncio

import asyncpg

from samples import DATABASE_URL, POOLED, SAMPLES, report_ids, report_order


async def init(conn):
    await conn.set_builtin_type_codec("snowflake", schema="public", codec_name="int8")


async def main():
    options = {"statement_cache_size": 0} if POOLED else {}
    pool = await asyncpg.create_pool(DATABASE_URL, init=init, **options)

    for id, customer, token, link in SAMPLES:
        await pool.execute(
            "INSERT INTO orders VALUES ($1, $2, $3, $4)", id, customer, token, [id, customer])
        for condition, value in [
            ("id = $1", id),
            ("customer = $1", customer),
            ("token = $1", token),
            ("id = snowflake_unmask($1, 'orders')", link),
        ]:
            for row in await pool.fetch(f"SELECT * FROM orders WHERE {condition}", value):
                report_order(*row)

    customer = await pool.fetchval("INSERT INTO customers DEFAULT VALUES RETURNING id")
    order = await pool.fetchrow("INSERT INTO orders (customer) VALUES ($1) RETURNING *", customer)
    report_order(*order)

    batch = await pool.fetchval("SELECT ARRAY(SELECT snowflake_batch($1))", 1000)
    report_ids(batch)
    await pool.close()


asyncio.run(main())
