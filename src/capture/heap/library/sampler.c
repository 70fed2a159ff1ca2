#include "capture/heap/library/sampler.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
	SITE_BITS = 6,
	SITES_PER_PROCESS = 6, // The process as a whole may take the allowance of so many sites.
	HALF_LIFE_BITS = 25, // Of a load, in ns: 34 ms.
};

static struct {
	_Atomic bool is_known;
	uint64_t trigger, interval, allowance; // The interval is 0 if nothing is sampled.
} settings;

THREAD_LOCAL uint64_t sampler_countdown;
static THREAD_LOCAL uint64_t random_state; // 0 until the thread's first block.

// How many blocks were drawn lately, and above that when. An update that is lost in a race only
// changes a chance, and each sample has the weight of the chance that it really had.
static _Atomic uint64_t site_loads[1 << SITE_BITS], process_load;
static _Atomic bool has_sampled_mapping;

// pthread_atfork calls this. It is weak so that a child with another C library still starts.
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
extern int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void),
			     void *library) __attribute__((weak));

static void sampler_report(enum heap_report_kind kind, const void *address, size_t size,
			   double thinning)
{
	uintptr_t offset = kind >= REPORT_FREE ? HEAP_STACKLESS_OFFSET : 0;
	struct heap_report values = { settings.interval << REPORT_KIND_BITS | kind,
				      (uintptr_t)address, size,
				      (uint64_t)(thinning * THINNING_ONE) };
	// gettimeofday faults exactly once, and every sandbox allows it.
	uint64_t call = SYS_gettimeofday;
#ifdef __x86_64__
	register uint64_t a __asm__("rdx") = values.kind_and_interval;
	register uint64_t b __asm__("r10") = values.address;
	register uint64_t c __asm__("r8") = values.size;
	register uint64_t d __asm__("r9") = values.thinning;
	if (settings.trigger == TRIGGER_FAULT)
		__asm__ volatile("syscall"
				 : "+a"(call)
				 : "D"(HEAP_FAULT_ADDRESS + offset), "S"(0UL), "r"(a), "r"(b),
				   "r"(c), "r"(d)
				 : "rcx", "r11", "memory");
	else
		__asm__ volatile("movb $0, (%0)" ::"r"(HEAP_WATCHED_ADDRESS + offset), "r"(a),
				 "r"(b), "r"(c), "r"(d)
				 : "memory");
#else
	register uint64_t pointer __asm__("x0") = HEAP_FAULT_ADDRESS + offset;
	register uint64_t zone __asm__("x1") = 0;
	register uint64_t a __asm__("x2") = values.kind_and_interval;
	register uint64_t b __asm__("x3") = values.address;
	register uint64_t c __asm__("x4") = values.size;
	register uint64_t d __asm__("x5") = values.thinning;
	register uint64_t number __asm__("x8") = call;
	if (settings.trigger == TRIGGER_FAULT)
		__asm__ volatile("svc 0"
				 : "+r"(pointer)
				 : "r"(zone), "r"(a), "r"(b), "r"(c), "r"(d), "r"(number)
				 : "memory");
	else
		__asm__ volatile("strb wzr, [%0]" ::"r"(HEAP_WATCHED_ADDRESS + offset), "r"(a),
				 "r"(b), "r"(c), "r"(d)
				 : "memory");
#endif
}

static uint64_t now_ns(clockid_t clock)
{
	struct timespec now = { 0 };
	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static uint64_t scramble(uint64_t value)
{
	unsigned __int128 product = (unsigned __int128)value * (value ^ 0xd6e8feb86659fd93);
	return (uint64_t)(product >> 64) ^ (uint64_t)product;
}

static uint64_t random_bits(void)
{
	return scramble(random_state += 0x9e3779b97f4a7c15);
}

// With a mean of 1. The logarithm is its series, good to six digits, as libm may not be loaded.
static double random_exponential(void)
{
	uint64_t bits = random_bits() | 1;
	int halvings = __builtin_clzll(bits);
	double mantissa = (double)(int64_t)(bits << halvings >> 11) * 0x1p-52;
	double z = (mantissa - 1) / (mantissa + 1), z2 = z * z;
	double series = 1 + z2 * (1.0 / 3 + z2 * (1.0 / 5 + z2 * (1.0 / 7 + z2 * (1.0 / 9))));
	return (halvings + 1) * M_LN2 - 2 * z * series;
}

static void restart_countdown(void)
{
	sampler_countdown =
		settings.interval ?
			(uint64_t)(random_exponential() * (double)settings.interval) + 1 :
			UINT64_MAX;
}

// Also in the child of a fork, which would otherwise draw the same blocks as its siblings.
static void start_thread(void)
{
	random_state = 1; // Reading the clock may be interposed by something that allocates.
	random_state = scramble(now_ns(CLOCK_MONOTONIC) ^ (uintptr_t)&random_state << 16) | 1;
	restart_countdown();
}

static uint64_t take_number(const char **text)
{
	uint64_t number = 0;
	for (; **text >= '0' && **text <= '9'; ++*text)
		number = number * 10 + (uint64_t)(**text - '0');
	*text += **text == ',';
	return number;
}

static bool map_watched_page(void)
{
	int errnum = errno;
	long page = syscall(SYS_mmap, (long)HEAP_WATCHED_ADDRESS, 1L, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0L);
	errno = errnum;
	return page == HEAP_WATCHED_ADDRESS;
}

// No second thread can run yet, as starting one allocates.
bool sampler_start(void)
{
	if (settings.is_known || !environ)
		return settings.is_known;
	const char *text = getenv(HEAP_VARIABLE) ?: "";
	settings.trigger = take_number(&text);
	settings.interval = take_number(&text);
	settings.allowance = take_number(&text);
	if (settings.trigger != TRIGGER_FAULT && !map_watched_page())
		settings.interval = 0;
	settings.is_known = true;
	return true;
}

__attribute__((constructor)) static void start_process(void)
{
	sampler_start();
	if (__register_atfork)
		__register_atfork(NULL, NULL, start_thread, NULL);
}

// Adds a block to a load. Returns false if it is thinned out, and else raises *thinning by the
// odds.
static bool survives(_Atomic uint64_t *load, uint64_t allowance, uint32_t now, double *thinning)
{
	uint64_t before = atomic_load_explicit(load, memory_order_relaxed);
	uint32_t half_lives = now - (uint32_t)(before >> 32);
	uint32_t count = (half_lives < 32 ? (uint32_t)before >> half_lives : 0) + 1;
	atomic_store_explicit(load, (uint64_t)now << 32 | count, memory_order_relaxed);
	if (count <= allowance)
		return true;
	if ((random_bits() >> 32) * count >> 32 >= allowance)
		return false;
	*thinning *= (double)count / (double)allowance;
	return true;
}

// A loop can ask for terabytes a second if it never touches them. Sites are thinned apart, so that
// such a loop does not drown a slow leak. Behind a wrapper, only sizes tell them apart.
static bool is_affordable(size_t size, const void *caller, double *thinning)
{
	uint32_t now = now_ns(CLOCK_MONOTONIC_COARSE) >> HALF_LIFE_BITS;
	uint64_t site =
		scramble((uintptr_t)caller << 6 | __builtin_clzll(size)) >> (64 - SITE_BITS);
	return survives(&site_loads[site], settings.allowance, now, thinning) &&
	       survives(&process_load, SITES_PER_PROCESS * settings.allowance, now, thinning);
}

void sampler_take(enum heap_report_kind kind, const void *block, size_t size, const void *caller)
{
	if (!random_state) {
		if (!sampler_start())
			return;
		start_thread();
		if (sampler_passes_over(size))
			return;
	}
	restart_countdown();
	double thinning = 1;
	if (!block || !size || !settings.interval ||
	    (settings.allowance && !is_affordable(size, caller, &thinning)))
		return;
	if (kind == REPORT_MAP)
		has_sampled_mapping = true;
	else if (!address_set_add((uintptr_t)block))
		kind = REPORT_ALLOC_UNTRACKED;
	sampler_report(kind, block, size, thinning);
}

void sampler_free(const void *block)
{
	if (address_set_remove((uintptr_t)block))
		sampler_report(REPORT_FREE, block, 0, 0);
}

void sampler_unmap(const void *start, size_t size)
{
	if (has_sampled_mapping)
		sampler_report(REPORT_UNMAP, start, size, 0);
}
