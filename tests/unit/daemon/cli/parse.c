#include "daemon/cli/parse.h"
#include "tests/unit/unit.h"

static const struct option_spec options[] = {
	{.name = "follow", .letter = 'f'},
	{.name = "since", .value = "DURATION"},
	{.name = "allow", .value = "RULE", .repeatable = true},
};

static const struct command *const table[] = {
	&(struct command){.name = "audit",
                      .options = options,
                      .option_count = COUNT_OF(options),
                      .most_arguments = 2},
	&(struct command){.name = "audit report"},
	&(struct command){
		.name = "explain", .arguments = "URL", .least_arguments = 1, .most_arguments = 1},
	NULL,
};

static const struct {
	const char *words[7];
	const char *expected; /* the command, options and arguments; or the error */
} lines[] = {
	{{NULL}, "-"},
	{{"--version"}, "- --version"},
	{{"-c", "f", "audit", "a"}, "audit --config=f <a>"},
	{{"audit", "a", "--config=f=g", "b", "-f"}, "audit --config=f=g --follow <a> <b>"},
	{{"audit", "--allow", "x", "--allow=y"}, "audit --allow=x --allow=y"},
	{{"audit", "--since", "-f", "-"}, "audit --since=-f <->"},
	{{"audit", "--", "-f", "--"}, "audit <-f> <-->"},
	{{"audit", "report"}, "audit report"},
	{{"explain", "--help"}, "explain --help"},
	{{"explain"}, "explain needs URL"},
	{{"explain", "a", "b"}, "unexpected argument \"b\""},
	{{"explian"}, "unknown command \"explian\"; did you mean \"explain\"?"},
	{{"zzz"}, "unknown command \"zzz\""},
	{{""}, "unknown command \"\""},
	{{"audit", "--folow"}, "unknown option --folow; did you mean --follow?"},
	{{"audit", "-since=1h"}, "unknown option -since; did you mean --since?"},
	{{"audit", "-x"}, "unknown option -x"},
	{{"-f", "audit"}, "unknown option -f before the command"},
	{{"audit", "--follow=1"}, "--follow takes no value"},
	{{"audit", "--since"}, "--since needs a value: DURATION"},
	{{"audit", "-c", ""}, "-c needs a value: FILE"},
	{{"-c", "a", "audit", "-c", "b"}, "--config is given twice"},
};

static void describe(struct buffer *out, const struct invocation *invocation)
{
	buffer_add_text(out, invocation->command ? invocation->command->name : "-");
	for (size_t i = 0; i < invocation->option_count; i++) {
		const struct option_use *use = &invocation->options[i];

		buffer_format(out, " --%s%s", use->spec->name, use->value ? "=" : "");
		buffer_add_text(out, use->value);
	}
	for (const char **argument = invocation->arguments; *argument; argument++)
		buffer_format(out, " <%s>", *argument);
}

START_TEST(a_command_line_is_understood_or_explained)
{
	SCOPED(invocation_release) struct invocation invocation = {0};
	SCOPED(buffer_release) struct buffer seen = buffer_growing(4096);
	struct error error;

	if (invocation_parse(&invocation, table, lines[_i].words, &error))
		describe(&seen, &invocation);
	else
		buffer_add_text(&seen, error.text);
	assert_slice(buffer_slice(&seen), lines[_i].expected);
}
END_TEST

START_TEST(every_command_shows_itself_in_an_example)
{
	ck_assert_ptr_nonnull(commands[0]);
	for (const struct command *const *command = commands; *command; command++) {
		ck_assert((*command)->summary && (*command)->example);
		ck_assert_ptr_nonnull(strstr((*command)->example, (*command)->name));
	}
}
END_TEST

void unit_suite(TCase *tests)
{
	unit_add_rows(tests, a_command_line_is_understood_or_explained, lines);
	tcase_add_test(tests, every_command_shows_itself_in_an_example);
}
