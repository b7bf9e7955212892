-- IDs for the past, and backfills.

-- include sql/portable/past_blocks.sql
-- include sql/portable/past_allotments.sql
-- include sql/portable/past_caller.sql
-- include sql/portable/snowflake_at.sql
-- include sql/portable/backfill_support.sql
-- include sql/extension/backfill.sql
