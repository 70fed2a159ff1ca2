// Cases for Node's frames. The first argument names one.
'use strict';
const { Worker, isMainThread } = require('worker_threads');
const vm = require('vm');

function cpuMs() {
	const { user, system } = process.cpuUsage();
	return (user + system) / 1000;
}

function step(x, i) {
	return (x * 31 + i) % 1000003; // innermost line
}

function burn(rounds) {
	let x = 1;
	for (let i = 0; i < rounds; i++) x = step(x, i); // hot line
	return x;
}

function burnFor(ms) {
	for (const end = cpuMs() + ms; cpuMs() < end; ) burn(100000);
}

class Shop {
	größe() {
		burnFor(60);
	}

	toJSON() {
		this.größe(); // calling line
	}
}

function* produce() {
	yield burnFor(60);
}

// Calls so short that many samples land while a frame is made or left.
const ping = (depth) => (depth ? pong(depth - 1) + 1 : 0);
const pong = (depth) => (depth ? ping(depth - 1) + 1 : 0);

const cases = {
	darting() {
		for (const end = cpuMs() + 200; cpuMs() < end; ) for (let i = 0; i < 9999; i++) ping(3);
	},

	async kinds() {
		JSON.stringify(new Shop());
		Array.from(produce());
		await null;
		[0].forEach(() => burnFor(60));
	},

	// Each function has its number in its name and in its line, and soon dies. The collector runs
	// all the time, and moves what lives.
	fleeting() {
		for (let n = 0; n < 90; n++) {
			const source = `${'\n'.repeat(n)}(function made_${n}() { let a = []; for (let i = 0; i < 40000; i++) a[i % 99] = { i }; })`;
			vm.runInThisContext(source, `made_${n}.js`)();
			if (n % 15 === 0) globalThis.gc();
		}
	},

	workers() {
		if (isMainThread) new Worker(__filename, { argv: ['workers'] }).on('exit', () => burnFor(60));
		else new Shop().größe();
	},

	stuck() {
		console.log('ready');
		require('fs').readSync(0, Buffer.alloc(1));
	},
};

cases[process.argv[2]]();
// The recorder reads names a little after their samples, and under a sanitizer much later.
if (isMainThread) setTimeout(() => {}, process.env.UBSAN_OPTIONS ? 1200 : 150);
