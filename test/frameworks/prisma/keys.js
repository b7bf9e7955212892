// Saves and finds rows; test/lib/Application.pm says how.
import assert from "node:assert/strict";
import { PrismaPg } from "@prisma/adapter-pg";
import { PrismaClient } from "./client/index.js";

const adapter = new PrismaPg({ connectionString: process.env.DATABASE_URL });
const prisma = new PrismaClient({ adapter });

async function save(customerKey, orderKey, parcelKey) {
  const customer = await prisma.customer.create({ data: { id: customerKey } });
  const order = await prisma.order.create({ data: { id: orderKey, customerId: customer.id } });
  const parcel = await prisma.parcel.create({ data: { id: parcelKey, orderId: order.id } });

  const found = await prisma.parcel.findUniqueOrThrow({
    where: { id: parcel.id },
    include: { order: { include: { customer: true } } },
  });
  const keys = [found.order.customer.id, found.order.id, found.id];
  assert.deepEqual(keys, [customer.id, order.id, parcel.id]);
  assert.deepEqual(keys.map((key) => typeof key), ["bigint", "bigint", "string"]);
  assert.equal(await prisma.parcel.count({ where: { id: { in: [parcel.id] }, orderId: order.id } }), 1);
  console.log(keys.join("|"));
}

const [customerKey, orderKey, parcelKey] = process.argv.slice(2);
await save();
await save(BigInt(customerKey), BigInt(orderKey), parcelKey);
await prisma.$disconnect();
