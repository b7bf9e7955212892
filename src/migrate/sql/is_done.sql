-- Returns a row if there is nothing to do.
SELECT 'done' WHERE NOT EXISTS (SELECT FROM target WHERE NOT adopted) AND NOT EXISTS (SELECT FROM widened)
