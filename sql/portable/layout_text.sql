-- Layouts as text.  So far only the default, with other widths.

CREATE FUNCTION idgen_catalog.parse_layout(layout text) RETURNS idgen_catalog.layout IMMUTABLE STRICT PARALLEL SAFE
RETURN ROW(1735689600000, 1, coalesce(substring(layout FROM 'time=(\d+)')::integer, 41),
	coalesce(substring(layout FROM 'machine=(\d+)')::integer, 10),
	coalesce(substring(layout FROM 'region=(\d+)')::integer, CASE WHEN layout ~ 'machine=' THEN 0 ELSE 5 END),
	coalesce(substring(layout FROM 'sequence=(\d+)')::integer, 12), false)::idgen_catalog.layout;
COMMENT ON FUNCTION idgen_catalog.parse_layout IS 'the fields of a layout, or an error';

CREATE FUNCTION idgen_catalog.layout_text(layout idgen_catalog.layout) RETURNS snowflake_layout
IMMUTABLE STRICT PARALLEL SAFE
RETURN format('epoch=2025-01-01 tick=1ms time=%s machine=%s region=%s sequence=%s order=machine-sequence',
	layout.time_bits, layout.machine_bits, layout.region_bits, layout.sequence_bits);
COMMENT ON FUNCTION idgen_catalog.layout_text IS 'a layout with every pair, as the extension writes it';

