// A baseline of bench/http: a Node.js server that answers with nothing.
const server = require("node:http").createServer((request, response) => response.end());

server.listen(0, "127.0.0.1", () => console.error(`listening on http://127.0.0.1:${server.address().port}`));
