/* What a word of a command line is, judged by its spelling alone. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* It points into the arguments, so that no secret is copied. */
struct word {
	const char *text;
	size_t length;
};

bool word_equals(struct word word, const char *text);

bool word_is_program(struct word word);
/* A program whose arguments are a script, a pattern or text to print. */
bool word_is_text_program(struct word word);
/* A program whose first arguments are NAME=VALUE. */
bool word_is_assigning_program(struct word word);
bool word_is_subcommand(struct word word);
/* A subcommand that has its own, as in `docker compose up`. */
bool word_is_subcommand_group(struct word word);
bool word_is_path(struct word word);

/* As "postgres:" and "15/main:" are in a process title. */
bool word_is_title_label(struct word word);
bool word_is_lower_case_name(struct word word);
/* The job of a server's process, as "worker" is. */
bool word_is_role(struct word word);

/* The length of the "--name", "--name=" or "-n" that it begins with, or 0. */
size_t option_name_length(struct word word);
/* The length of the "NAME=" that it begins with, or 0. */
size_t assigned_name_length(struct word word);
/* As --password, -p and AUTH do. */
bool word_announces_secret(struct word word);
