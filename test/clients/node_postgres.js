// IDs through node-postgres.
import pg from "pg";
import { reporter, samples } from "./samples.js";

const report = reporter("string");

const pool = new pg.Pool({ connectionString: process.env.DATABASE_URL });
const { rows: [type] } = await pool.query(
  "SELECT typarray FROM pg_type WHERE oid = 'snowflake'::regtype");
pg.types.setTypeParser(type.typarray, pg.types.getTypeParser(1016)); // as for bigint[]

async function reportOrder(sql, ...values) {
  (await pool.query(sql, values)).rows.forEach(report.order);
}

for (const [id, customer, token, link] of samples) {
  await pool.query("INSERT INTO orders VALUES ($1, $2, $3, $4)",
    [id, BigInt(customer), token, [id, customer]]);
  await reportOrder("SELECT * FROM orders WHERE id = $1", id);
  await reportOrder("SELECT * FROM orders WHERE customer = $1", customer);
  await reportOrder("SELECT * FROM orders WHERE token = $1", token);
  await reportOrder("SELECT * FROM orders WHERE id = snowflake_unmask($1, 'orders')", link);
}

const { rows: [customer] } = await pool.query("INSERT INTO customers DEFAULT VALUES RETURNING id");
await reportOrder("INSERT INTO orders (customer) VALUES ($1) RETURNING *", customer.id);

const batch = await pool.query("SELECT snowflake_batch($1) AS id", [1000]);
report.ids(batch.rows.map((row) => row.id));
await pool.end();
