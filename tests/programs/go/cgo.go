package main

// void spin_in_c(void), call_back(int depth), call_back_from_thread(void);
import "C"

func callC() { C.spin_in_c() }

func beCalledBack() { C.call_back(1) }

func beCalledByThread() { C.call_back_from_thread() }

//export calledBack
func calledBack(depth C.int) {
	if depth > 0 {
		C.call_back(depth - 1)
	} else {
		compute()
		C.spin_in_c()
	}
}

func init() { jobs = append(jobs, callC, beCalledBack, beCalledByThread) }
