/*
 * text_forms.h
 *	  The error detail that all readers of IDs share.
 */
#ifndef IDGEN_FORMATS_TEXT_FORMS_H
#define IDGEN_FORMATS_TEXT_FORMS_H

#include "formats/id_text.h"

/* Says why a parser of id_text.h refused a text, and left "rest" of it. */
extern int errdetail_id_text(IdTextResult result, Scanner whole, Scanner rest);

#endif
