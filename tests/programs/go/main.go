// Spends CPU time in each of the places where Go's stacks are hard to follow: a tenth of a second,
// or the duration that is given as an argument.
package main

import (
	"os"
	"syscall"
	"time"
)

var sink uint64
var kept []byte

func step(x uint64) uint64 { // inlined function
	return x*x*6364136223846793005 + x>>29 // inlined line
}

//go:noinline
func compute() { // outer function
	x := sink
	for i := 0; i < 1000000; i++ {
		x = step(x) // call line
	}
	sink = x
}

// The vdso runs on the system stack.
//
//go:noinline
func readClock() {
	for i := 0; i < 10000; i++ {
		sink += uint64(time.Now().UnixNano())
	}
}

// So does the allocator of large objects.
//
//go:noinline
func allocate() {
	for i := 0; i < 100; i++ {
		kept = make([]byte, 40000)
	}
}

//go:noinline
func descend(depth int) uint64 {
	if depth == 0 {
		return sink
	}
	return descend(depth-1) + 1
}

// A new goroutine has to have its stack copied to a larger one, several times.
func grow() {
	done := make(chan uint64)
	go func() { done <- descend(500) }()
	sink = <-done
}

// A signal handler turns the fault into a call.
//
//go:noinline
func load(pointer *uint64) uint64 { return *pointer }

//go:noinline
func faultOnce() {
	defer func() { recover() }()
	sink += load(nil)
}

func fault() {
	for i := 0; i < 100; i++ {
		faultOnce()
	}
}

func cpuTime() int64 {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return usage.Utime.Nano() + usage.Stime.Nano()
}

var jobs = []func(){compute, readClock, allocate, grow, fault}

func main() {
	each := 100 * time.Millisecond
	if len(os.Args) > 1 {
		each, _ = time.ParseDuration(os.Args[1])
	}
	for _, job := range jobs {
		for end := cpuTime() + int64(each); cpuTime() < end; {
			job()
		}
	}
}
