// JavaScript reads JSON of snowflake values exactly, and JSON of bigints not.
import assert from "node:assert/strict";
import pg from "pg";

const COUNT = 100000;

const client = new pg.Client({ connectionString: process.env.DATABASE_URL });
await client.connect();
await client.query(`CREATE TEMP TABLE ids AS SELECT snowflake_batch(${COUNT})::snowflake AS id`);
const { rows } = await client.query("SELECT id::text AS digits FROM ids ORDER BY id");
assert.equal(rows.length, COUNT);

async function countExact(aggregate, pick = (value) => value) {
  const result = await client.query(`SELECT ${aggregate}::text AS json FROM ids`);
  const values = JSON.parse(result.rows[0].json).map(pick);

  assert.equal(values.length, COUNT);
  return values.filter((value, i) => BigInt(value).toString() === rows[i].digits).length;
}

assert.equal(await countExact("json_agg(id ORDER BY id)"), COUNT);
assert.equal(await countExact("jsonb_agg(ids ORDER BY id)", (row) => row.id), COUNT);

const exactNumbers = await countExact("json_agg(id::bigint ORDER BY id)");
assert.ok(exactNumbers < COUNT / 2);
console.log(`Exact of ${COUNT}: all as snowflake, ${exactNumbers} as bigint`);
await client.end();
