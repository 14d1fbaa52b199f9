/* Reports the daemon's state to a service manager, by the protocol of sd_notify(3). */
#pragma once

/* The zero value sends nothing. */
struct notifier {
	char *socket; /* a path, or @ and an abstract name */
};

/*
 * Removes $NOTIFY_SOCKET from the environment, so that the commands of secrets do not inherit it.
 */
void notifier_open(struct notifier *notifier);
void notifier_close(struct notifier *notifier);

/* None of these blocks. A failure is printed, and changes nothing else. */
void notify_ready(const struct notifier *notifier);
void notify_reloading(const struct notifier *notifier);
void notify_stopping(const struct notifier *notifier);
