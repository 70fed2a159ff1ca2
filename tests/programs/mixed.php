<?php
// PHP's kinds of frames. The argument names a case.
namespace Trade;

function cpu_time() {
	$used = getrusage();
	return $used['ru_utime.tv_sec'] + $used['ru_stime.tv_sec'] +
		($used['ru_utime.tv_usec'] + $used['ru_stime.tv_usec']) / 1e6;
}

function burn($seconds) {
	for ($stop = cpu_time() + $seconds; cpu_time() < $stop;) {
		for ($i = 0; $i < 50000; $i++); // hot line
	}
}

class Shop {
	static function open() { array_map([new Shop, 'größe'], [1]); }

	function größe() { burn(0.1); }
}

function produce() { yield burn(0.1); }

function in_fiber() { burn(0.1); }

function kinds() {
	Shop::open();
	foreach (produce() as $nothing);
	(new \Fiber('Trade\in_fiber'))->start();
}

function nap() { usleep(300000); }

function descend($depth) { $depth ? descend($depth - 1) : burn(0.1); }

function deep() { descend(1500); }

burn(0.1); // A runtime's first moments have no frames.
('Trade\\' . $argv[1])();
