#include "daemon/state/budget.h"

#include "base/hash.h"
#include "base/json/writer.h"
#include "base/os/clock.h"
#include "base/os/file.h"

#include <sys/mman.h>

struct budget {
	unsigned counters_row; /* the keeper sets it before any worker hears of the sandbox */
	struct rate rates[RATE_COUNT];
	struct period_counter counters[LIMIT_COUNT];
	/* Each worker has its own counter, so that the keeper can drop a dead worker's connections. */
	_Atomic uint32_t connections[POLICY_WORKERS_MAX];
	/*
	 * Hashes of the wildcard names that were charged in full. Using one of them again costs one
	 * byte, because a choice among 256 names can leak no more than that.
	 */
	uint64_t name_key[2];
	_Atomic uint32_t names_seen;
	_Atomic uint64_t names[256];
	struct recent recent;
};

#define BUDGETS_SIZE                                                                               \
	(BUDGET_SLOTS * sizeof(struct budget) + GRANT_BALANCE_SLOTS * sizeof(struct grant_balance))

int budgets_create(struct error *error)
{
	return file_create_shared("keymoat-budgets", BUDGETS_SIZE, error);
}

struct budget *budgets_map(int fd)
{
	void *budgets = mmap(NULL, BUDGETS_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	return budgets == MAP_FAILED ? NULL : budgets;
}

void budgets_unmap(struct budget *budgets)
{
	if (budgets)
		munmap(budgets, BUDGETS_SIZE);
}

struct grant_balance *budgets_grant_balance(struct budget *budgets, uint32_t number)
{
	return (struct grant_balance *)(budgets + BUDGET_SLOTS) + number;
}

struct budget *budgets_at(struct budget *budgets, uint32_t slot)
{
	return &budgets[slot];
}

struct charge budget_charge(struct budget *budget, enum limit limit,
                            const struct rate_limit *rate_limit, uint64_t amount, uint64_t room)
{
	return (struct charge){&budget->counters[limit], rate_limit, amount, room, 0};
}

struct rate *budget_rate(struct budget *budget, enum budget_rate which)
{
	return &budget->rates[which];
}

struct recent *budget_recent_refusals(struct budget *budget)
{
	return &budget->recent;
}

unsigned budget_counters_row(const struct budget *budget)
{
	return budget->counters_row;
}

bool rate_admit(struct rate *rate, int64_t now, uint32_t limit)
{
	uint64_t fresh = (uint64_t)(now / SECOND) << 32;
	uint64_t seen = atomic_load(&rate->second_and_count), current;

	do {
		/* A worker whose clock is a little behind counts into the newer second. */
		current = seen > fresh ? seen : fresh;
		if ((uint32_t)current >= limit)
			return false;
	} while (!atomic_compare_exchange_weak(&rate->second_and_count, &seen, current + 1));
	return true;
}

uint64_t budget_connections(const struct budget *budget)
{
	uint64_t count = 0;

	for (size_t i = 0; i < COUNT_OF(budget->connections); i++)
		count += atomic_load(&budget->connections[i]);
	return count;
}

bool budget_open_connection(struct budget *budget, unsigned worker, uint32_t limit)
{
	atomic_fetch_add(&budget->connections[worker], 1);
	if (budget_connections(budget) <= limit)
		return true;
	budget_close_connection(budget, worker);
	return false;
}

void budget_close_connection(struct budget *budget, unsigned worker)
{
	atomic_fetch_sub(&budget->connections[worker], 1);
}

void budget_forget_worker(struct budget *budget, unsigned worker)
{
	atomic_store(&budget->connections[worker], 0);
}

void budget_reset(struct budget *budget, unsigned counters_row)
{
	budget->counters_row = counters_row;
	for (enum limit limit = 0; limit < LIMIT_COUNT; limit++)
		period_counter_reset(&budget->counters[limit]);
	recent_clear(&budget->recent);
	atomic_store(&budget->names_seen, 0);
	random_fill(budget->name_key, sizeof budget->name_key);
}

bool budget_knows_name(const struct budget *budget, struct slice name)
{
	size_t count = size_min(atomic_load(&budget->names_seen), COUNT_OF(budget->names));
	uint64_t hash = hash_keyed(budget->name_key, name);

	for (size_t i = 0; i < count; i++)
		if (atomic_load(&budget->names[i]) == hash)
			return true;
	return false;
}

void budget_learn_name(struct budget *budget, struct slice name)
{
	if (budget_knows_name(budget, name))
		return;
	size_t place = atomic_fetch_add(&budget->names_seen, 1) % COUNT_OF(budget->names);
	atomic_store(&budget->names[place], hash_keyed(budget->name_key, name));
}

static void open_use(struct buffer *out, const char *name, uint64_t used, uint64_t limit)
{
	jsonw_open(out, name, '{');
	jsonw_number(out, "used", used);
	jsonw_number(out, "limit", limit);
}

void budget_describe(struct buffer *out, struct budget *budget, const struct limits *limits,
                     int64_t now)
{
	jsonw_open(out, "limits", '{');
	open_use(out, "connections", budget_connections(budget), limits->connections);
	jsonw_close(out, '}');
	for (enum limit limit = 0; limit < LIMIT_COUNT; limit++) {
		const struct rate_limit *rate_limit = &limits->on[limit];
		if (rate_limit->period == 0)
			continue;
		struct period_use use =
			period_counter_read(&budget->counters[limit], rate_limit->period, now);
		open_use(out, limit_info(limit)->name, use.used, rate_limit->amount);
		jsonw_number(out, "period_ms", (uint64_t)rate_limit->period);
		jsonw_number(out, "resets_in_ms", (uint64_t)use.wait);
		jsonw_close(out, '}');
	}
	jsonw_close(out, '}');
}
