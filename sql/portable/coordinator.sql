-- The coordinator.  Its rules are the extension's own.

-- include sql/portable/coordinator_support.sql
-- include sql/portable/claims.sql
-- include sql/extension/coordinator_checks.sql
-- include sql/extension/coordinator_rules.sql
-- include sql/extension/coordinator.sql
-- include sql/extension/lease_triggers.sql
-- include sql/portable/lease_guards.sql
