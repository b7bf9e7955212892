/*
 * watermark.h
 *	  What the rest of the library needs of snowflake_watermark().
 */
#ifndef IDGEN_WATERMARK_WATERMARK_H
#define IDGEN_WATERMARK_WATERMARK_H

extern void watermark_init(void);

#endif
