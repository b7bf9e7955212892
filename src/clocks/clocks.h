/*
 * clocks.h
 *	  What the rest of idgen needs of the hybrid, Lamport and vector clocks.
 *	  They are otherwise reached only through SQL.
 */
#ifndef IDGEN_CLOCKS_CLOCKS_H
#define IDGEN_CLOCKS_CLOCKS_H

/* Call once, when the library is loaded. */
extern void clocks_define_settings(void);

#endif
