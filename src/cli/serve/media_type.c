/*
 * media_type.c
 *	  Weighs media types as in RFC 9110, section 12.5.1.  It is not enough to
 *	  look for "text/plain": axios, for one, lists that and expects JSON.
 */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "cli/serve/media_type.h"

/* How much a client wants a type, by the closest range that has matched. */
typedef struct Preference
{
	int closeness; /* 3 for the type itself, 2 for its kind, 1 for any type */
	double quality;
} Preference;

static double
quality_of(const char *range)
{
	for (const char *next = range; *(next += strcspn(next, ";,")) == ';';)
	{
		next += strspn(next, "; \t");
		if (strncasecmp(next, "q=", 2) == 0)
			return strtod(next + 2, NULL);
	}
	return 1;
}

static Preference
preference_for(const char *header, const char *type, const char *kind)
{
	const char *const matches[] = {"*/*", kind, type};
	Preference found = {0};

	for (const char *range = header; *(range += strspn(range, ", \t")) != '\0';
		 range += strcspn(range, ","))
	{
		size_t length = strcspn(range, ";, \t");

		for (int i = found.closeness; i < 3; i++)
		{
			if (strlen(matches[i]) == length &&
				strncasecmp(range, matches[i], length) == 0)
				found = (Preference){i + 1, quality_of(range)};
		}
	}
	return found;
}

bool
prefers_plain_text(const char *header_or_null)
{
	Preference text;
	Preference json;

	if (header_or_null == NULL)
		return false;
	text = preference_for(header_or_null, "text/plain", "text/*");
	json = preference_for(header_or_null, "application/json", "application/*");
	return text.quality > json.quality ||
		   (text.quality > 0 && text.quality == json.quality &&
			text.closeness > json.closeness);
}
