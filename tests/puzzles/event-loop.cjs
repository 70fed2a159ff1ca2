/* One request in 40 makes a Node server's event loop compute, and all others wait behind it.
 * needs: node
 * build: true
 * start: node $SOURCE serve
 * until: [ -S web.sock ]
 * start: node $SOURCE ask
 * until: [ -e warm ]
 * run: -p $PID --duration 1s
 * first: renderReport
 * first: request|stall */
const fs = require("fs");
const http = require("http");

function renderReport() {
  let total = 0;
  for (const end = Date.now() + 40; Date.now() < end; )
    for (let i = 0; i < 100000; i++) total += Math.sqrt(i);
  return total;
}

let count = 0;

function route(request, response) {
  if (++count === 50) fs.writeFileSync("warm", "");
  response.end(String(count % 40 ? 0 : renderReport()));
}

function ask() {
  http.get({ socketPath: "web.sock" }, (response) => response.resume().on("end", () => setTimeout(ask, 3)));
}

if (process.argv[2] === "serve") http.createServer(route).listen("web.sock");
else ask();
