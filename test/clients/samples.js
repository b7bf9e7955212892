// The input and output of a Node.js client; clients.pl describes them.
import assert from "node:assert/strict";

export const samples = process.argv.slice(2).map((sample) => sample.split(","));

// Each ID must be of this type, so that none has passed through a Number.
export function reporter(type) {
  const checked = (id) => {
    assert.equal(typeof id, type);
    return id;
  };
  return {
    order({ id, customer, token, related }) {
      const array = related ? `{${related.map(checked)}}` : "";
      console.log([checked(id), checked(customer), token, array].join("|"));
    },
    ids(ids) {
      console.log(ids.map(checked).join(" "));
    },
  };
}
