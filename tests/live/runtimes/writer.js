// Usage: node writer.js FILE
// Appends 3 pages to FILE from code that has just been loaded, and 5 once that has been optimized.
const fs = require("fs");

const page = Buffer.alloc(4096);

function appendPages(fd, count) {
	for (let i = 0; i < count; i++) fs.writeSync(fd, page);
}

function whileCold(fd) {
	appendPages(fd, 3);
}

function whenHot(fd) {
	appendPages(fd, 5);
}

const file = fs.openSync(process.argv[2], "w");
const nowhere = fs.openSync("/dev/null", "w");
whileCold(file);
for (let i = 0; i < 20000; i++) whenHot(nowhere);
whenHot(file);
fs.fsyncSync(file);
