#include "daemon/keeper/metrics/exposition.h"

#include "base/os/clock.h"

#include <inttypes.h>

/* One metric while its samples are written. */
struct family {
	struct buffer *out;
	const char *name;
};

static struct family family_start(struct buffer *out, const char *name, const char *type,
                                  const char *help)
{
	buffer_format(out, "# HELP keymoat_%s %s\n# TYPE keymoat_%s %s\n", name, help, name, type);
	return (struct family){out, name};
}

/* Label values need no escaping, because each is a constant or a name that has been checked. */
static void PRINTF(3, 4) sample(struct family family, uint64_t value, const char *labels, ...)
{
	va_list arguments;

	buffer_format(family.out, "keymoat_%s", family.name);
	va_start(arguments, labels);
	buffer_format_list(family.out, labels, arguments);
	va_end(arguments);
	buffer_format(family.out, " %" PRIu64 "\n", value);
}

static void single(struct buffer *out, const char *name, const char *type, const char *help,
                   uint64_t value)
{
	sample(family_start(out, name, type, help), value, "%s", "");
}

/* Adds up one counter over all workers. `first` points to that counter of worker 0. */
static uint64_t total(const struct metric_sources *sources, const counters_count *first)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < sources->counters_used; i++)
		sum += atomic_load_explicit(first + i * (sizeof(struct counters) / sizeof *first),
		                            memory_order_relaxed);
	return sum;
}

/*
 * Prometheus can compute a rate only if it has a sample from before the first event. So the two
 * usual results are written even while they are zero.
 */
static void write_row_calls(struct family family, const struct metric_sources *sources,
                            unsigned row)
{
	const struct counters_row *first = &sources->all_counters->rows[row];

	for (enum audit_kind kind = 0; kind < (enum audit_kind)COUNTERS_KINDS; kind++) {
		for (enum reason reason = 0; reason <= REASON_NONE; reason++) {
			const struct reason_info *info = reason_info(reason);
			uint64_t count = total(sources, &first->calls[kind][reason]);
			bool is_usual = row > COUNTERS_ROW_OF_OTHERS && kind == AUDIT_HTTP &&
			                (reason == REASON_NONE || reason == REASON_NOT_ALLOWED);

			if (count || is_usual)
				sample(family, count, "{sandbox=\"%s\",kind=\"%s\",verdict=\"%s\",reason=\"%s\"}",
				       metric_rows_label(&sources->slots->metric_rows, row), audit_kind_name(kind),
				       info->denies ? "deny" : "allow", info->name ? info->name : "none");
		}
	}
}

static void write_row_bytes(struct family family, const struct metric_sources *sources,
                            unsigned row)
{
	const struct counters_row *first = &sources->all_counters->rows[row];
	const char *label = metric_rows_label(&sources->slots->metric_rows, row);

	sample(family, total(sources, &first->sent), "{sandbox=\"%s\",direction=\"sent\"}", label);
	sample(family, total(sources, &first->received), "{sandbox=\"%s\",direction=\"received\"}",
	       label);
}

struct model_sum {
	char name[MODEL_NAME_MAX + 1];
	uint64_t input, output;
};

/*
 * Each worker lists the models in its own order. A name is copied before it is checked, because a
 * worker could change it in the shared memory.
 */
static size_t sum_models(const struct metric_sources *sources, unsigned row, struct model_sum *sums)
{
	size_t count = 0;

	for (size_t i = 0; i < sources->counters_used * COUNTERS_MODELS; i++) {
		const struct counters_model *model =
			&sources->all_counters[i / COUNTERS_MODELS].rows[row].models[i % COUNTERS_MODELS];
		struct model_sum *fresh = &sums[count], *sum = sums;
		if (!model->is_named)
			continue;
		*fresh = (struct model_sum){0};
		memcpy(fresh->name, model->name, MODEL_NAME_MAX);
		if (!model_name_is_valid(slice_of(fresh->name)))
			continue;
		while (strcmp(sum->name, fresh->name) != 0)
			sum++;
		count += sum == fresh;
		sum->input += model->tokens.input;
		sum->output += model->tokens.output;
	}
	return count;
}

static void write_row_tokens(struct family family, const struct metric_sources *sources,
                             unsigned row)
{
	const struct counters_row *first = &sources->all_counters->rows[row];
	const char *label = metric_rows_label(&sources->slots->metric_rows, row);
	struct model_sum sums[POLICY_WORKERS_MAX * COUNTERS_MODELS];
	size_t count = sum_models(sources, row, sums);

	for (size_t i = 0; i < count; i++) {
		sample(family, sums[i].input, "{sandbox=\"%s\",model=\"%s\",direction=\"input\"}", label,
		       sums[i].name);
		sample(family, sums[i].output, "{sandbox=\"%s\",model=\"%s\",direction=\"output\"}", label,
		       sums[i].name);
	}
	sample(family, total(sources, &first->tokens.input), "{sandbox=\"%s\",direction=\"input\"}",
	       label);
	sample(family, total(sources, &first->tokens.output), "{sandbox=\"%s\",direction=\"output\"}",
	       label);
}

static void write_row_flags(struct family family, const struct metric_sources *sources,
                            unsigned row)
{
	const struct counters_row *first = &sources->all_counters->rows[row];

	for (unsigned bit = 0; bit < COUNTERS_FLAGS; bit++) {
		const char *name = audit_flag_name(1U << bit);

		/* These two flags describe a record and not its call, so they are left out. */
		if (name && !((1U << bit) & (AUDIT_FOLDED | AUDIT_PATH_TRUNCATED)))
			sample(family, total(sources, &first->flags[bit]), "{sandbox=\"%s\",flag=\"%s\"}",
			       metric_rows_label(&sources->slots->metric_rows, row), name);
	}
}

static void write_rows(struct buffer *out, const struct metric_sources *sources)
{
	static const struct {
		const char *name, *help;
		void (*write)(struct family family, const struct metric_sources *sources, unsigned row);
	} counters[] = {
		{"calls_total", "Calls that have ended or were refused.", write_row_calls},
		{"body_bytes_total", "Body bytes of ended calls, to origins and from them.",
	     write_row_bytes},
		{"model_tokens_total", "Tokens that ended calls to model APIs have used.",
	     write_row_tokens},
		{"flagged_calls_total", "Ended calls with each flag.", write_row_flags},
	};

	for (size_t i = 0; i < COUNT_OF(counters); i++) {
		struct family family = family_start(out, counters[i].name, "counter", counters[i].help);

		for (unsigned row = 0; row < metric_rows_count(&sources->slots->metric_rows); row++)
			counters[i].write(family, sources, row);
	}
}

static void write_durations(struct buffer *out, const struct metric_sources *sources)
{
	static const enum audit_kind kinds[] = {AUDIT_HTTP, AUDIT_TUNNEL};
	struct family family = family_start(out, "call_duration_seconds", "histogram",
	                                    "From the start of an allowed call to its end.");

	for (size_t i = 0; i < COUNT_OF(kinds); i++) {
		const counters_count *buckets = sources->all_counters->durations[kinds[i]];
		const char *kind = audit_kind_name(kinds[i]);
		uint64_t count = 0, sum = total(sources, &sources->all_counters->microseconds[kinds[i]]);

		for (size_t bucket = 0; bucket < COUNT_OF(counters_bucket_bounds); bucket++) {
			count += total(sources, &buckets[bucket]);
			sample(family, count, "_bucket{kind=\"%s\",le=\"%g\"}", kind,
			       (double)counters_bucket_bounds[bucket] / 1e6);
		}
		count += total(sources, &buckets[COUNTERS_BUCKETS - 1]);
		sample(family, count, "_bucket{kind=\"%s\",le=\"+Inf\"}", kind);
		buffer_format(out, "keymoat_%s_sum{kind=\"%s\"} %.6f\n", family.name, kind,
		              (double)sum / 1e6);
		sample(family, count, "_count{kind=\"%s\"}", kind);
	}
}

static void write_sandboxes(struct buffer *out, const struct slots *slots)
{
	uint64_t connections[COUNTERS_ROWS] = {0};
	const struct slot *slot;

	TABLE_EACH (slot, &slots->by_name)
		connections[slot->counters_row] +=
			budget_connections(budgets_at(slots->budgets, slot->number));
	single(out, "sandboxes", "gauge", "Sandboxes that are in force.", slots->by_name.count);

	struct family family =
		family_start(out, "connections", "gauge", "Open connections from sandboxes.");
	for (unsigned row = COUNTERS_ROW_OF_OTHERS; row < metric_rows_count(&slots->metric_rows); row++)
		sample(family, connections[row], "{sandbox=\"%s\"}",
		       metric_rows_label(&slots->metric_rows, row));
}

static void write_secrets(struct buffer *out, const struct metric_sources *sources)
{
	const struct policy *policy = sources->runtime->snapshot->policy;
	struct family family =
		family_start(out, "secret_available", "gauge", "Whether the secret has a value.");

	for (size_t i = 0; i < policy->secret_count; i++)
		sample(family, secret_reveal(&sources->runtime->snapshot->values[i]).length > 0,
		       "{secret=\"%s\"}", policy->secrets[i].name);
	family = family_start(out, "secret_source_failing", "gauge",
	                      "Whether the last try to read or refresh the secret failed.");
	for (size_t i = 0; i < policy->secret_count; i++)
		sample(family, refresher_fault(sources->refresher, i) != NULL, "{secret=\"%s\"}",
		       policy->secrets[i].name);
}

static bool is_serving(const struct worker_process *process)
{
	return process && process->synced && !process->exited && !process->leaving;
}

static size_t count_workers(const struct workers *workers)
{
	size_t count = 0;

	for (size_t i = 0; i < COUNT_OF(workers->processes); i++)
		count += is_serving(workers->processes[i]);
	return count;
}

static bool log_refuses(const struct metric_sources *sources)
{
	for (size_t i = 0; i < COUNT_OF(sources->workers->processes); i++)
		if (is_serving(sources->workers->processes[i]) &&
		    atomic_load(&sources->all_counters[i].stuck))
			return true;
	return sources->audit_signer->terms.full;
}

static void write_audit(struct buffer *out, const struct metric_sources *sources)
{
	const struct retention *retention = sources->retention;

	single(out, "audit_size_bytes", "gauge", "The size of the audit log, of all daemons.",
	       retention->totals.bytes);
	single(out, "audit_max_size_bytes", "gauge", "The setting audit.max_size, or 0.",
	       retention->limits.max_size);
	single(out, "audit_dropped_bytes_total", "counter", "What this daemon deleted from the log.",
	       retention->totals.dropped_bytes);
	single(out, "audit_full", "gauge", "Whether calls are refused because the log takes no more.",
	       log_refuses(sources));
}

void exposition_write(struct buffer *out, const struct metric_sources *sources)
{
	sample(family_start(out, "build_info", "gauge", "The version of keymoat."), 1,
	       "{version=\"" KEYMOAT_VERSION "\"}");
	single(out, "start_time_seconds", "gauge", "When the daemon started, since 1970.",
	       (uint64_t)(sources->runtime->started / SECOND));
	single(out, "workers", "gauge", "Workers that take calls.", count_workers(sources->workers));
	single(out, "worker_deaths_total", "counter", "Workers that ended unasked.",
	       sources->workers->deaths);
	write_audit(out, sources);
	write_secrets(out, sources);
	write_sandboxes(out, sources->slots);
	write_rows(out, sources);
	write_durations(out, sources);
}

const char *exposition_why_unready(const struct metric_sources *sources)
{
	if (sources->runtime->phase != KEEPER_SERVING)
		return sources->runtime->phase == KEEPER_STARTING ? "starting" : "stopping";
	if (count_workers(sources->workers) == 0)
		return "no worker runs";
	return log_refuses(sources) ? "the audit log is full" : NULL;
}
