/* The state of one call's search for leaks. */
#pragma once

#include "broker/filter.h"
#include "daemon/inspect/leak/leak_body.h"
#include "daemon/io/loop.h"
#include "policy/sandboxes/setting.h"

/* It lives in the call's arena. */
struct body_search {
	struct filter filter;
	struct call *call;
	struct leak_body reader;
	/* `flag`: what is not searched yet. `refuse`: what has not left, from `passed` on. */
	struct buffer waiting;
	uint64_t passed;
	struct task catching_up;
	bool is_behind, is_done;
};

/* The zero value searches nothing. */
struct call_leaks {
	struct leaks found;
	enum leaks_mode mode;
	const struct tenant *tenant;
	struct body_search *body; /* NULL until there is a body to search */
	bool is_prompt;           /* under `refuse`: matches in the body are masked */
	size_t held;              /* the memory that counts against the sandbox */
	bool is_searched_for_approval;
	bool has_masked, is_concluded;
};
