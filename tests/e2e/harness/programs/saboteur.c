/*
 * A library that moves the wall clock of a program under test, and fails its allocations. It is
 * steered through a mapped file, ORDERS, because a worker has no environment and can open nothing.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#ifndef ORDERS
#define ORDERS "orders"
#endif

struct orders {
	int64_t seconds_ahead;
	int64_t starved_pid;
	int64_t allocations_left; /* for that process; all after them fail */
};

static volatile struct orders *orders = &(struct orders){0};

/* Calls the function that ours stands in for. */
#define ORIGINAL(name, ...)                                                                        \
	({                                                                                             \
		static __typeof__(&name) original;                                                         \
		original = original ? original : (__typeof__(&name))dlsym(RTLD_NEXT, #name);               \
		original(__VA_ARGS__);                                                                     \
	})

__attribute__((constructor)) static void map_orders(void)
{
	int fd = open(ORDERS, O_RDWR | O_CLOEXEC);

	orders = mmap(NULL, sizeof *orders, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (orders == MAP_FAILED)
		abort();
	close(fd);
}

/* The parameters have the C library's names. */
int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
	int result = ORIGINAL(clock_gettime, clock_id, tp);

	if (clock_id == CLOCK_REALTIME || clock_id == CLOCK_REALTIME_COARSE)
		tp->tv_sec += orders->seconds_ahead;
	return result;
}

int gettimeofday(struct timeval *tv, void *tz)
{
	int result = ORIGINAL(gettimeofday, tv, tz);

	tv->tv_sec += orders->seconds_ahead;
	return result;
}

time_t time(time_t *timer)
{
	time_t now = ORIGINAL(time, NULL) + orders->seconds_ahead;

	return timer ? *timer = now : now;
}

static int must_fail(void)
{
	if (!orders->starved_pid || orders->starved_pid != getpid() || orders->allocations_left-- > 0)
		return 0;
	errno = ENOMEM;
	return 1;
}

void *malloc(size_t size)
{
	return must_fail() ? NULL : ORIGINAL(malloc, size);
}

void *calloc(size_t nmemb, size_t size)
{
	return must_fail() ? NULL : ORIGINAL(calloc, nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
	return must_fail() ? NULL : ORIGINAL(realloc, ptr, size);
}
