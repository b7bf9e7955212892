-- What makes the domain snowflake_layout behave as the extension's type does.

-- With the extension, a call of this name is a cast.
CREATE FUNCTION snowflake_layout(layout text) RETURNS snowflake_layout IMMUTABLE STRICT PARALLEL SAFE
RETURN idgen_catalog.layout_text(idgen_catalog.parse_layout(layout));
COMMENT ON FUNCTION snowflake_layout(text) IS 'a layout with every pair, or an error if the text is no layout';

-- Layouts compare by what they mean.  IN makes text of its list, so either operand may be text.  An operator cannot be
-- replaced, so a later run replaces only its function.
DO $operators$
DECLARE
	operator record;
BEGIN
	FOR operator IN
		SELECT *, format('(%s, %s)', left_type, right_type) AS operands
		FROM (VALUES ('=', 'layout_eq', 'equal'), ('<>', 'layout_ne', 'not equal')) AS o (name, function, comment),
			(VALUES ('snowflake_layout', 'snowflake_layout'), ('snowflake_layout', 'text'),
				('text', 'snowflake_layout')) AS t (left_type, right_type)
	LOOP
		EXECUTE format($$
			CREATE OR REPLACE FUNCTION idgen_catalog.%1$s%2$s RETURNS boolean IMMUTABLE STRICT PARALLEL SAFE
			RETURN idgen_catalog.parse_layout($1) %3$s idgen_catalog.parse_layout($2);
			COMMENT ON FUNCTION idgen_catalog.%1$s%2$s IS 'implementation of %3$s operator'$$,
			operator.function, operator.operands, operator.name);
		CONTINUE WHEN to_regoperator(operator.name || operator.operands) IS NOT NULL;
		EXECUTE format($$
			CREATE OPERATOR %1$s (LEFTARG = %2$s, RIGHTARG = %3$s, FUNCTION = idgen_catalog.%4$s);
			COMMENT ON OPERATOR %1$s (%2$s, %3$s) IS %5$L$$,
			operator.name, operator.left_type, operator.right_type, operator.function, operator.comment);
	END LOOP;
END $operators$;
