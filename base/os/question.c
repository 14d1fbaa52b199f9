#include "base/os/question.h"

#include <termios.h>
#include <unistd.h>

enum {
	TERMINAL_LINE_MAX = 4096 /* so that one read leaves no part of the line for the next reader */
};

bool question_can_ask(FILE *screen)
{
	return isatty(STDIN_FILENO) && isatty(fileno(screen));
}

bool question_ask(FILE *screen, const char *question, bool usual)
{
	char line[TERMINAL_LINE_MAX];

	fflush(screen);
	tcflush(STDIN_FILENO, TCIFLUSH);
	fprintf(screen, "%s [%s] ", question, usual ? "Y/n" : "y/N");
	fflush(screen);

	ssize_t length = read(STDIN_FILENO, line, sizeof line);
	if (length <= 0 || line[length - 1] != '\n')
		return false;

	struct slice answer = slice_trim(slice_make(line, (size_t)length - 1));
	return answer.length ? slice_is_listed(answer, "y yes") : usual;
}
