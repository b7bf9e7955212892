// IDs through the ORM Drizzle.
import assert from "node:assert/strict";
import { eq, sql } from "drizzle-orm";
import { bigint, customType, pgTable, uuid } from "drizzle-orm/pg-core";
import { relations } from "drizzle-orm/relations";
import { drizzle } from "drizzle-orm/node-postgres";
import { reporter, samples } from "./samples.js";

const report = reporter("bigint");

const snowflake = customType({ dataType: () => "snowflake", fromDriver: BigInt });

const customers = pgTable("customers", {
  id: bigint({ mode: "bigint" }).primaryKey().default(sql`snowflake_next()`),
});
const orders = pgTable("orders", {
  id: snowflake().primaryKey().default(sql`snowflake_next()`),
  customer: bigint({ mode: "bigint" }),
  token: uuid().default(sql`uuid_v4_opaque()`),
  related: snowflake().array(),
});

// Joins each order to itself, so that the ID comes back nested as well.
const ordersRelations = relations(orders, ({ one }) => ({
  nested: one(orders, { fields: [orders.id], references: [orders.id] }),
}));
const db = drizzle(process.env.DATABASE_URL, { schema: { orders, ordersRelations } });

for (const sample of samples) {
  const [id, customer] = sample.slice(0, 2).map(BigInt);
  const [token, link] = sample.slice(2);

  await db.insert(orders).values({ id, customer, token, related: [id, customer] });
  for (const condition of [
    eq(orders.id, id),
    eq(orders.customer, customer),
    eq(orders.token, token),
    eq(orders.id, sql`snowflake_unmask(${link}, 'orders')`),
  ]) {
    (await db.select().from(orders).where(condition)).forEach(report.order);
  }

  const { nested } = await db.query.orders.findFirst({
    where: eq(orders.id, id),
    with: { nested: true },
  });
  assert.equal(nested.id, id);
  assert.deepEqual(nested.related, [id, customer]);
}

const [customer] = await db.insert(customers).values({}).returning();
const [order] = await db.insert(orders).values({ customer: customer.id }).returning();
const batch = await db.select({ id: sql`id`.mapWith(BigInt) }).from(sql`snowflake_batch(1000) id`);

report.order(order);
report.ids(batch.map((row) => row.id));
await db.$client.end();
