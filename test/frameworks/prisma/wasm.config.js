// The manual's configuration, with the WebAssembly build of the migration engine.
//
// That engine reaches the server through Prisma's adapter for node-postgres, which has
// faults in 6.19 that stop it on any database. The two classes here mend them.
import { PrismaPg } from "@prisma/adapter-pg";
import pg from "pg";
import manual from "./prisma.config.js";

const { CHAR, TEXT } = pg.types.builtins;
const [NAME, NAME_ARRAY, TEXT_ARRAY] = [19, 1003, 1009];
const KNOWN_AS = { [CHAR]: TEXT, [NAME]: TEXT, [NAME_ARRAY]: TEXT_ARRAY };

// The adapter does not know the string types of the system catalogs.
class Pool extends pg.Pool {
  async query(...args) {
    const result = await super.query(...args);
    for (const field of result.fields ?? []) {
      field.dataTypeID = KNOWN_AS[field.dataTypeID] ?? field.dataTypeID;
    }
    // The engine cannot take a constraint's kind as text. The only ones here are NOT NULL, which
    // PostgreSQL 18 has begun to list, and which the engine also reads from the columns.
    const kind = result.fields?.findIndex((field) => field.name === "constraint_type") ?? -1;
    if (kind >= 0) {
      result.rows = result.rows.filter((row) => row[kind] !== "n");
    }
    return result;
  }
}

class Adapter extends PrismaPg {
  constructor(database) {
    super(new Pool({ database, allowExitOnIdle: true }));
  }

  // The adapter drops the shadow database while it is still connected to it.
  async connectToShadowDb() {
    const shadow = new Adapter("shadow");
    await this.externalPool.query("CREATE DATABASE shadow");
    return Object.assign(await shadow.connect(), {
      dispose: async () => {
        await shadow.externalPool.end();
        await this.externalPool.query("DROP DATABASE shadow");
      },
    });
  }
}

// The engine never cancels its time limits, which would hold a finished command for up to a minute.
const SHORTEST_LIMIT_MS = 10_000;
const startTimer = setTimeout;
globalThis.setTimeout = (callback, ms, ...args) => {
  const timer = startTimer(callback, ms, ...args);
  return ms >= SHORTEST_LIMIT_MS ? timer.unref() : timer;
};

export default {
  ...manual,
  experimental: { ...manual.experimental, adapter: true },
  engine: "js",
  adapter: async () => new Adapter("shop"),
};
