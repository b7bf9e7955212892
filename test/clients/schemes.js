// The usual npm package of each scheme reads idgen's IDs, and idgen reads its.
import assert from "node:assert/strict";
import { createId, isCuid } from "@paralleldrive/cuid2";
import { ObjectId } from "bson";
import pg from "pg";
import * as ulid from "ulid";
import * as uuid from "uuid";

const COUNT = 2000;
const TIMES = [1, 999, 1645557742000, 2 ** 31 * 1000, (2 ** 32 - 1) * 1000 + 999, 2 ** 48 - 1];
const FROM_MS = "'epoch'::timestamptz + (value || ' ms')::interval";
const AS_MS = (time) => `(extract(epoch FROM ${time}) * 1000)::float8`;

const client = new pg.Client({ connectionString: process.env.DATABASE_URL });
await client.connect();

// The expression of each value, in order.
async function evaluate(expression, values) {
  const { rows } = await client.query(
    `SELECT ${expression} AS result FROM unnest($1::text[]) WITH ORDINALITY input (value, n) ORDER BY n`,
    [values.map(String)],
  );
  assert.equal(rows.length, values.length);
  return rows.map((row) => row.result);
}

const draw = (call) => evaluate(call, Array(COUNT).fill(""));
const make = (generator) => Array.from({ length: COUNT }, () => generator());

async function bothRead(ids, ourReader, theirReader) {
  assert.deepEqual(await evaluate(AS_MS(ourReader), ids), ids.map(theirReader));
}

function uuidTime(id) {
  assert.equal(uuid.version(id), 7);
  return Buffer.from(uuid.parse(id)).readUIntBE(0, 6);
}

function ulidTime(id) {
  assert.ok(ulid.isValid(id));
  return ulid.decodeTime(id);
}

const objectIdTime = (id) => ObjectId.createFromHexString(id).getTimestamp().getTime();

// Version 7 UUIDs
const theirUuids = TIMES.map((msecs) => uuid.v7({ msecs }));
assert.deepEqual(await evaluate(AS_MS("uuid_v7_time(value::uuid)"), theirUuids), TIMES);
assert.deepEqual((await evaluate(`uuid_v7_at(${FROM_MS})`, TIMES)).map(uuidTime), TIMES);
assert.deepEqual((await evaluate(`uuid_v7_floor(${FROM_MS})`, TIMES)).map(uuidTime), TIMES);
await bothRead([...(await draw("uuid_v7_next()")), ...make(uuid.v7)], "uuid_v7_time(value::uuid)", uuidTime);
assert.deepEqual(await evaluate("uuid_v7_time(value::uuid)", [uuid.v1(), uuid.v4(), uuid.v6()]), [null, null, null]);

// ULIDs
const ulids = [...(await draw("ulid_next()")), ...make(ulid.ulid), ...TIMES.map((time) => ulid.ulid(time))];
assert.deepEqual((await evaluate(`ulid_at(${FROM_MS})`, TIMES)).map(ulidTime), TIMES);
await bothRead(ulids, "ulid_time(value::ulid)", ulidTime);
assert.deepEqual(await evaluate("lower(value)::ulid", ulids), ulids);
assert.deepEqual(await evaluate("upper(value::ulid::uuid::text)", ulids), ulids.map(ulid.ulidToUUID));

// ObjectIDs
const theirObjectIds = [
  ...make(() => new ObjectId()),
  ...TIMES.slice(0, -1).map((time) => new ObjectId(ObjectId.generate(Math.floor(time / 1000)))),
];
await bothRead([...(await draw("objectid_next()")), ...theirObjectIds.map(String)], "objectid_time(value)", objectIdTime);

// CUID2s hold no time, so all that there is to share is the format.
for (const length of [2, 24, 32]) {
  assert.ok((await draw(`cuid2_next(${length})`)).every((id) => isCuid(id, { minLength: length, maxLength: length })));
}
const charactersAt = (ids, position) => new Set(ids.map((id) => id.at(position)));
const [ours, theirs] = [await draw("cuid2_next()"), make(createId)];
assert.equal(ours[0].length, theirs[0].length);
for (const position of [0, -1]) {
  assert.deepEqual(charactersAt(ours, position), charactersAt(theirs, position));
}

await client.end();
