-- Migration.  These run with the caller's rights, who must own the table.

