/*
 * errors.h
 *	  Turns the core's refusals into errors that name the cause and the remedy.
 */
#ifndef IDGEN_ERRORS_H
#define IDGEN_ERRORS_H

#include "core/decision.h"
#include "core/rule.h"

/* Clients tell these two apart, to know whether to try again. */
#define ERRCODE_IDGEN_RETRY	   ERRCODE_OBJECT_IN_USE
#define ERRCODE_IDGEN_OPERATOR ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE

/* A holder that hears this from its coordinator must stop at once. */
#define ERRCODE_IDGEN_NO_SUCH_LEASE ERRCODE_UNDEFINED_OBJECT

/* For SQL objects that may be of another release than the library. */
#define FINISH_UPGRADE_HINT                                                    \
	"After an upgrade of idgen, restart the server and run ALTER EXTENSION "   \
	"idgen UPDATE."

/* Each of these returns if there is nothing to refuse. */
extern void raise_if_standby(void);
extern void raise_if_layout_conflict(const Layout *layout,
									 const Layout *earlier_or_null,
									 bool layout_in_use);
extern void raise_if_decision_refused(const Situation *situation,
									  const Decision *decision);
extern void raise_if_step_refused(const Layout *layout, bool pinned,
								  const Request *request, const Step *step);

extern void raise_too_long(const char *argument, size_t max_size);

/* Was the error being handled an interruption, and so no refusal of ours? */
extern bool error_is_cancel(void);

#endif
