/*
 * clocks.h
 *	  Hybrid, Lamport and vector clocks.  All else is reached through SQL.
 */
#ifndef IDGEN_CLOCKS_CLOCKS_H
#define IDGEN_CLOCKS_CLOCKS_H

extern void clocks_define_settings(void);

#endif
