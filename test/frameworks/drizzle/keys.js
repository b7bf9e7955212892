// Saves and finds rows; test/lib/Application.pm says how.
import assert from "node:assert/strict";
import { eq } from "drizzle-orm";
import { drizzle } from "drizzle-orm/node-postgres";
import { customers, orders, parcels } from "./schema.js";

const db = drizzle(process.env.DATABASE_URL);

async function insert(table, row) {
  const [{ id }] = await db.insert(table).values(row).returning();
  return id;
}

async function save(customerKey, orderKey, parcelKey) {
  const customerId = await insert(customers, { id: customerKey });
  const orderId = await insert(orders, { id: orderKey, customerId });
  const parcelId = await insert(parcels, { id: parcelKey, orderId });

  const [found] = await db.select().from(parcels)
    .innerJoin(orders, eq(orders.id, parcels.orderId))
    .innerJoin(customers, eq(customers.id, orders.customerId))
    .where(eq(parcels.id, parcelId));
  const keys = [found.customers.id, found.orders.id, found.parcels.id];
  assert.deepEqual(keys, [customerId, orderId, parcelId]);
  assert.deepEqual(keys.map((key) => typeof key), ["bigint", "bigint", "string"]);
  console.log(keys.join("|"));
}

const [customerKey, orderKey, parcelKey] = process.argv.slice(2);
await save();
await save(BigInt(customerKey), BigInt(orderKey), parcelKey);
await db.$client.end();
