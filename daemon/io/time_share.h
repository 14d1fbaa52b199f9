/*
 * Shares the loop's time. The tasks of one lane get a slice of each turn between them, and those
 * that are left wait, in order, for later turns. So a thousand busy connections in one lane hold up
 * another lane no longer than a few do. The zero lane is ready.
 */
#pragma once

#include "daemon/io/loop.h"

struct time_share {
	struct list waiting;
	struct task drain;
	uint64_t turn;
	int64_t spent; /* in that turn, in microseconds */
};

/* For the loop: runs a task of the WORK phase that has a lane, or makes it wait there. */
void time_share_admit(struct task *task);

/* None of its tasks may be scheduled or running. */
void time_share_release(struct time_share *share);
